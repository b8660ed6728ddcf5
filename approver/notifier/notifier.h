// The process that shows one proxy's questions as desktop notifications, and passes on what was clicked.
#pragma once

#include "control/notifier_words.h"

// Takes the command line that notifier_start made, and gives the exit code.
int notifier_main(char *words[static NOTIFIER_WORD_COUNT]);
