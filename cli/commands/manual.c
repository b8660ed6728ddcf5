#include "cli/command.h"

#include <stdio.h>

#include "base/buffer.h"
#include "cli/arguments.h"

// "\&" keeps a line from being read as a request.
static void print_text(const char *text) {
    for (const char *c = text; *c; c++) {
        if (c == text || c[-1] == '\n')
            printf("\\&");
        printf("%s", *c == '\\'   ? "\\e"
                     : *c == '-'  ? "\\-"
                     : *c == '\'' ? "\\(aq"
                     : *c == '`'  ? "\\(ga"
                                  : (char[]){*c, '\0'});
    }
}

static void print_flags(const flag *flags) {
    for (; flags && flags->name; flags++) {
        printf(".TP\n\\fB\\-\\-");
        print_text(flags->name);
        printf("\\fR ");
        print_text(flags->value ? flags->value : "");
        printf("\n");
        print_text(flags->help);
        printf("%s\n", flags->repeats ? " (repeats)" : "");
    }
}

static void print_command(const command *each) {
    printf(".SS stile %s ", each->name);
    print_text(each->operands ? each->operands : "");
    printf("\n");
    print_text(each->summary);
    printf(".\n");
    for (slice lines = slice_of(each->details); lines.length;) {
        OWNED(free) char *line = text_copy(slice_cut(&lines, '\n'));
        printf("%s", line && *line == ' ' ? ".br\n" : "");
        print_text(line ? line : "");
        printf("\n");
    }
    print_flags(each->flags);
    printf(".PP\n.RS\n.EX\n");
    print_text(each->example);
    printf(".EE\n.RE\n");
}

static status run(invocation *call) {
    (void)call;
    printf(".TH STILE 1 \"\" \"stile " STILE_VERSION "\"\n.nh\n.ad l\n.SH NAME\n"
           "stile \\- an allowlisting proxy and credential vault for coding agents\n"
           ".SH SYNOPSIS\n.B stile\nCOMMAND [FLAG...]\n.SH DESCRIPTION\n"
           "An agent behind stile reaches only the hosts that you approve, and uses API keys that it never "
           "holds.\n"
           "Every command takes these flags:\n");
    print_flags(common_flags);
    printf(".SH COMMANDS\n");
    for (command_group group = 0; group < GROUP_COUNT; group++)
        for (const command *const *each = all_commands; *each; each++)
            if ((*each)->group == group)
                print_command(*each);
    printf(".SH ENVIRONMENT\n.TP\n.B STILE_HOME\nOne folder for all of stile's files, in place of the XDG "
           "folders.\n"
           ".TP\n.B STILE_KEY_SOURCE\nWhere a new vault's key lives: keyring, passphrase or file.\n"
           ".TP\n.B STILE_PASSPHRASE_FILE\nThe vault's passphrase, in place of asking.\n"
           ".TP\n.B STILE_NOTIFY\n0 turns desktop notifications off.\n"
           ".TP\n.B HTTPS_PROXY\nThe parent proxy, unless the rules name one.\n"
           ".SH EXIT STATUS\n0 for success, 1 for a failure, and 2 for a mistake in the usage or the rules, "
           "unless a command says otherwise.\n"
           ".SH SEE ALSO\n.BR stile.conf (5)\n");
    return STATUS_OK;
}

const command command_manual = {
    .name = "manual",
    .group = GROUP_HELP,
    .summary = "Print the manual page, in roff",
    .example = "stile manual | man -l -\n",
    .run = run,
};
