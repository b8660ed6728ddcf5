#include "cli/command.h"

#include <stdio.h>

#include "cli/arguments.h"
#include "config/presets.h"

// What may follow the words of `name`, each after a space: the next word of a command, or a flag.
static void print_choices(slice name) {
    for (const command *const *each = all_commands; *each; each++) {
        slice rest = slice_of((*each)->name);
        if (slice_equal(rest, name)) {
            const flag *tables[] = {(*each)->flags, common_flags};
            for (size_t i = 0; i < COUNT(tables); i++)
                for (const flag *known = tables[i]; known && known->name; known++)
                    printf(" --%s", known->name);
        } else if (!name.length || (slice_skip(&rest, name) && slice_skip(&rest, SLICE(" ")))) {
            slice word = slice_cut(&rest, ' ');
            printf(" %.*s", SLICE_ARGS(word));
        }
    }
    preset known;
    for (size_t i = 0; (slice_is(name, "use") || slice_is(name, "presets")) && preset_at(i, &known); i++)
        printf(" %s", known.name);
}

// Each has the words that are typed so far as one text, and matches it against a pattern for each command.
typedef struct {
    const char *name, *start, *before_pattern, *after_pattern, *after_choices, *end;
} shell;

static const shell shells[] = {
    {"bash", "_stile() {\n  local choices\n  case \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in\n  *' -- '*) ;;\n",
     "  '", " '*) choices='", "' ;;\n",
     "  esac\n  mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- "
     "\"${COMP_WORDS[COMP_CWORD]}\")\n}\ncomplete -o default -F _stile stile\n"},
    {"zsh", "#compdef stile\nlocal choices\ncase \"${words[2,CURRENT-1]} \" in\n*' -- '*) ;;\n", "'",
     " '*) choices='", "' ;;\n", "esac\ncompadd -- ${=choices} || _files\n"},
    {"fish",
     "function __stile_choices\n  set -l typed (commandline -opc)[2..]\n  switch \"$typed \"\n  case '* -- "
     "*'\n",
     "  case '", " *'\n    printf '%s\\n'", "\n", "  end\nend\ncomplete -c stile -a '(__stile_choices)'\n"},
};

static void print_case(const shell *chosen, slice name) {
    printf("%s%.*s%s", chosen->before_pattern, SLICE_ARGS(name), chosen->after_pattern);
    print_choices(name);
    printf("%s", chosen->after_choices);
}

static status run(invocation *call) {
    const shell *chosen = shells;
    while (chosen < shells + COUNT(shells) && strcmp(chosen->name, call->operands[0]) != 0)
        chosen++;
    if (chosen == shells + COUNT(shells))
        return failure(STATUS_INVALID, "the shell must be bash, zsh or fish");
    printf("%s", chosen->start);
    for (const command *const *each = all_commands; *each; each++)
        if (strchr((*each)->name, ' '))
            print_case(chosen, slice_of((*each)->name));
    slice last = {0};
    for (const command *const *each = all_commands; *each; each++) {
        slice name = slice_of((*each)->name), first = slice_cut(&name, ' ');
        if (!slice_equal(first, last))
            print_case(chosen, first);
        last = first;
    }
    print_case(chosen, SLICE(""));
    printf("%s", chosen->end);
    return STATUS_OK;
}

const command command_completions = {
    .name = "completions",
    .group = GROUP_HELP,
    .summary = "Print a shell's completions",
    .operands = "bash|zsh|fish",
    .least_operands = 1,
    .most_operands = 1,
    .details = "Installing stile puts these where the shells find them.\n",
    .example = "source <(stile completions bash)\n",
    .run = run,
};
