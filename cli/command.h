// What a command is. Each file in cli/commands defines one, named after the file, and the build lists them.
#pragma once

#include "base/json.h"
#include "base/os/home.h"

enum {
    EXIT_USAGE = 2, // a usage or configuration error
    EXIT_ASK = 3,
};

typedef struct {
    const char *name;  // without the dashes
    const char *value; // as --help shows it, or NULL for a switch
    const char *help;
    bool repeats;
} flag;

typedef struct {
    const flag *flag;
    const char *value;
} given_flag;

// A parsed command line. Its text belongs to argv.
typedef struct {
    home home;       // found with --config, which every command takes
    char **operands; // ends with NULL
    size_t operand_count;
    given_flag *flags;
    size_t flag_count;
    int exit_code; // 0, unless the command sets it
} invocation;

// The headings of `stile --help`.
typedef enum {
    GROUP_PROXY,
    GROUP_RULES,
    GROUP_FILES,
    GROUP_QUESTIONS,
    GROUP_SECRETS,
    GROUP_RECORDS,
    GROUP_HELP,
    GROUP_COUNT
} command_group;

typedef struct {
    const char *name; // one or two words: "secret set"
    command_group group;
    const char *summary;  // one line, with no full stop
    const char *operands; // as --help shows them, or NULL
    size_t least_operands, most_operands;
    const flag *flags;   // ends with {0}, or NULL
    const char *details; // whole lines, or NULL
    const char *example; // whole lines
    // A failure is printed. Unless `exit_code` was set, it gives EXIT_USAGE for STATUS_INVALID and else 1.
    status (*run)(invocation *call);
} command;

#define COMMAND(name) extern const command name;
#include "command_list.inc"
#undef COMMAND

// Ends with NULL.
extern const command *const all_commands[];

bool invocation_has(const invocation *self, const char *flag_name);
// The flag's value, or NULL.
const char *invocation_value(const invocation *self, const char *flag_name);
// Each value of a flag that repeats, then NULL. Start with *cursor at 0.
const char *invocation_next(const invocation *self, const char *flag_name, size_t *cursor);
