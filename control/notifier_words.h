// How the keeper starts the process that shows desktop notifications.
#pragma once

#define NOTIFIER_NAME "stile-notifier"

// Its command line.
enum { NOTIFIER_WORD_SESSION = 1, NOTIFIER_WORD_RUNTIME, NOTIFIER_WORD_KEEPER, NOTIFIER_WORD_COUNT };
