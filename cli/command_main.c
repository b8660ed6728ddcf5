#include "cli/command_main.h"

#include "base/os/terminal.h"
#include "base/suggest.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "config/rule_files.h"

const command *const all_commands[] = {
#define COMMAND(name) &(name),
#include "command_list.inc"
#undef COMMAND
    NULL,
};

static bool is_help(const char *word) {
    return slice_list_has(SLICE("help,--help,-h"), slice_of(word));
}

// The command that the most leading words name. Moves *words past them.
static const command *find_command(char ***words) {
    const command *found = NULL;
    for (const command *const *each = all_commands; *each; each++) {
        slice second = slice_of((*each)->name);
        if (!slice_is(slice_cut(&second, ' '), (*words)[0]))
            continue;
        if (!second.length) {
            found = *each;
        } else if (slice_is(second, (*words)[1])) {
            *words += 2;
            return *each;
        }
    }
    *words += found != NULL;
    return found;
}

// Whether `word` only starts the names of commands, as "secret" does.
static bool is_family(const char *word) {
    for (const command *const *each = all_commands; *each; each++) {
        slice name = slice_of((*each)->name);
        if (slice_is(slice_cut(&name, ' '), word))
            return true;
    }
    return false;
}

static int explain_unknown(char **words) {
    bool family = is_family(words[0]);
    if (family && (!words[1] || is_help(words[1]))) {
        help_print_commands(words[1] ? stdout : stderr, words[0]);
        return words[1] ? EXIT_SUCCESS : EXIT_USAGE;
    }
    char two_words[128];
    text_format(two_words, sizeof two_words, "%s %s", words[0], words[1] ? words[1] : "");
    suggestion one = {.typed = slice_of(words[0])}, two = {.typed = slice_of(two_words)};
    for (const command *const *each = all_commands; *each; each++)
        suggest_offer(strchr((*each)->name, ' ') ? &two : &one, (*each)->name);
    const char *typed = family ? two_words : words[0], *best = two.best ? two.best : one.best;
    if (best)
        terminal_notice("unknown command \"%s\"; did you mean `stile %s`?", typed, best);
    else
        terminal_notice("unknown command \"%s\"; `stile --help` lists the commands", typed);
    return EXIT_USAGE;
}

// So that a new vault is one that `serve` and `run` will accept. They report any mistake in the file.
static void choose_key_source(void) {
    CLEANUP(rule_files_free) rule_files managed = {0};
    if (rule_files_load_managed(&managed) == STATUS_OK && policy_get_settings(managed.policy)->key_source)
        setenv("STILE_KEY_SOURCE", policy_get_settings(managed.policy)->key_source, 1);
}

static status run(const command *chosen, char **words, bool help, invocation *call) {
    if (!help)
        TRY(arguments_parse(chosen, words, call));
    if (help || invocation_has(call, "help")) {
        help_print_command(chosen);
        return STATUS_OK;
    }
    TRY(home_find(invocation_value(call, "config"), &call->home));
    if (invocation_has(call, "client"))
        TRY(home_choose_client(&call->home, invocation_value(call, "client")));
    choose_key_source();
    TRY(chosen->run(call));
    return fflush(stdout) != 0 || ferror(stdout) ? failure_errno("cannot write the output") : STATUS_OK;
}

int command_main(char **words) {
    bool help = *words && is_help(*words);
    words += help;
    if (!*words) {
        help_print_commands(help ? stdout : stderr, "");
        return help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (strcmp(*words, "--version") == 0)
        return puts("stile " STILE_VERSION) < 0;
    const command *chosen = find_command(&words);
    if (!chosen)
        return explain_unknown(words);

    CLEANUP(arguments_free) invocation call = {0};
    status result = run(chosen, words, help, &call);
    if (result)
        terminal_notice("%s", status_message());
    if (!result || call.exit_code)
        return call.exit_code;
    return result == STATUS_INVALID ? EXIT_USAGE : EXIT_FAILURE;
}
