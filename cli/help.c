#include "cli/help.h"

#include "cli/arguments.h"

static const char *const headings[GROUP_COUNT] = {
    [GROUP_PROXY] = "Proxy",         [GROUP_RULES] = "Rules",     [GROUP_FILES] = "Files",
    [GROUP_QUESTIONS] = "Questions", [GROUP_SECRETS] = "Secrets", [GROUP_RECORDS] = "Records",
    [GROUP_HELP] = "Help",
};

void help_print_commands(FILE *to, const char *prefix) {
    (void)fputs("stile: an allowlisting proxy and credential vault for coding agents\n\n"
                "Usage: stile COMMAND [FLAG...]\n",
                to);
    for (command_group group = 0; group < GROUP_COUNT; group++) {
        bool first = true;
        for (const command *const *each = all_commands; *each; each++) {
            if ((*each)->group != group || !slice_starts_with(slice_of((*each)->name), slice_of(prefix)))
                continue;
            if (first)
                (void)fprintf(to, "\n%s:\n", headings[group]);
            first = false;
            (void)fprintf(to, "  %-15s %s\n", (*each)->name, (*each)->summary);
        }
    }
    (void)fputs("\nExample:\n"
                "  stile secret set OPENAI_API_KEY\n"
                "  stile run -- aider\n"
                "  stile log\n\n"
                "`stile COMMAND --help` describes a command. `stile --version` prints the version.\n",
                to);
}

static void print_flags(const flag *flags) {
    for (; flags && flags->name; flags++) {
        char usage[64];
        text_format(usage, sizeof usage, "--%s %s", flags->name, flags->value ? flags->value : "");
        printf("  %-24s %s%s\n", usage, flags->help, flags->repeats ? " (repeats)" : "");
    }
}

void help_print_command(const command *chosen) {
    printf("Usage: stile %s [FLAG...]%s%s\n\n%s.\n", chosen->name, chosen->operands ? " " : "",
           chosen->operands ? chosen->operands : "", chosen->summary);
    if (chosen->details)
        printf("\n%s", chosen->details);
    printf("\nFlags:\n");
    print_flags(chosen->flags);
    print_flags(common_flags);
    printf("\nExample:\n");
    for (slice lines = slice_of(chosen->example); lines.length;) {
        slice line = slice_cut(&lines, '\n');
        printf("  %.*s\n", SLICE_ARGS(line));
    }
}
