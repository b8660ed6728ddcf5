#include "cli/arguments.h"

#include "base/suggest.h"

const flag common_flags[] = {
    {"config", "FILE", "use this rules file in place of the user's", false},
    {"help", NULL, "show this help", false},
    {0},
};

const char *invocation_next(const invocation *self, const char *flag_name, size_t *cursor) {
    while (*cursor < self->flag_count) {
        const given_flag *given = &self->flags[(*cursor)++];
        if (strcmp(given->flag->name, flag_name) == 0)
            return given->value;
    }
    return NULL;
}

const char *invocation_value(const invocation *self, const char *flag_name) {
    return invocation_next(self, flag_name, &(size_t){0});
}

bool invocation_has(const invocation *self, const char *flag_name) {
    return invocation_value(self, flag_name) != NULL;
}

static status find_flag(const command *chosen, slice name, const flag **out) {
    suggestion near = {.typed = name};
    const flag *tables[] = {chosen->flags, common_flags};
    for (size_t i = 0; i < COUNT(tables); i++) {
        for (*out = tables[i]; *out && (*out)->name; (*out)++) {
            if (slice_is(name, (*out)->name))
                return STATUS_OK;
            suggest_offer(&near, (*out)->name);
        }
    }
    if (near.best)
        return failure(STATUS_INVALID, "unknown flag --%.*s; did you mean --%s?", SLICE_ARGS(name),
                       near.best);
    return failure(STATUS_INVALID, "unknown flag --%.*s; see `stile %s --help`", SLICE_ARGS(name),
                   chosen->name);
}

// Reads the flag at **words, and leaves *words at the last word that it used.
static status read_flag(const command *chosen, char ***words, invocation *out) {
    slice word = slice_of(strcmp(**words, "-h") == 0 ? "--help" : **words);
    if (!slice_skip(&word, SLICE("--")))
        return failure(STATUS_INVALID, "unknown flag %.2s; see `stile %s --help`", **words, chosen->name);
    bool joined = slice_contains(word, '=');
    const flag *known = NULL;
    TRY(find_flag(chosen, slice_cut(&word, '='), &known));
    if (joined && !known->value)
        return failure(STATUS_INVALID, "--%s takes no value", known->name);
    if (known->value && !joined && !(*words)[1])
        return failure(STATUS_INVALID, "--%s needs a value: --%s %s", known->name, known->name, known->value);
    if (known->value && !known->repeats && invocation_has(out, known->name))
        return failure(STATUS_INVALID, "--%s can be given only once", known->name);
    out->flags[out->flag_count++] = (given_flag){known, known->value && !joined ? *++*words : word.data};
    return STATUS_OK;
}

// An extra operand is not quoted: it may be a secret's value, typed where none belongs.
static status check_operands(const command *chosen, const invocation *call) {
    if (call->operand_count >= chosen->least_operands && call->operand_count <= chosen->most_operands)
        return STATUS_OK;
    return failure(STATUS_INVALID, "too %s arguments: `stile %s` takes %s; see `stile %s --help`",
                   call->operand_count < chosen->least_operands ? "few" : "many", chosen->name,
                   chosen->operands ? chosen->operands : "only flags", chosen->name);
}

status arguments_parse(const command *chosen, char **words, invocation *out) {
    size_t count = 0;
    while (words[count])
        count++;
    out->operand_count = out->flag_count = 0;
    out->operands = calloc(count + 1, sizeof *out->operands);
    out->flags = calloc(count + 1, sizeof *out->flags);
    if (!out->operands || !out->flags)
        return failure_memory();
    for (bool flags_ended = false; *words; words++) {
        if (flags_ended || (*words)[0] != '-' || (*words)[1] == '\0')
            out->operands[out->operand_count++] = *words;
        else if (strcmp(*words, "--") == 0)
            flags_ended = true;
        else
            TRY(read_flag(chosen, &words, out));
    }
    return invocation_has(out, "help") ? STATUS_OK : check_operands(chosen, out);
}

void arguments_free(invocation *self) {
    free(self->operands);
    free(self->flags);
}
