// What a held path is. Where two are wanted for one path, the first of these holds.
#pragma once

typedef enum {
    HELD_SETTINGS,        // a repository's `config`: held setting by setting
    HELD_MODULE_SETTINGS, // a submodule's
    HELD_FILES,           // any file or folder
    HELD_MODULE_HOOKS,    // a submodule's hooks, without git's samples: there may be a thousand such folders
    HELD_KINDS,
} held_kind;
