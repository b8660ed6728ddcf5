// Made-up secrets, for the tests of swapping and redaction.
#pragma once

#include "tests/unit/check.h"
#include "vault/match/credentials.h"

#define VALUE "sk-Zq8/Lm3+Xw?9Tb>Vc5Rn~1Kd7Hs2Jf4G"
#define STANDIN "sk-standinAAAAbbbbCCCCddddEEEEffff0"
#define RETIRED "sk-OldOldOld1234567890retiredValue1"

static inline secret *add_secret(secret_list *list, const char *name, const char *value, const char *standin,
                                 const char *pinned_to) {
    secret *item;
    pin *where;
    assert_ok(secret_list_add(list, &item));
    item->name = text_copy(slice_of(name));
    item->standin = text_copy(slice_of(standin));
    assert_ok(secret_value_new(slice_of(value), &item->value));
    assert_ok(secret_add_pin(item, &where));
    assert_ok(target_parse(slice_of(pinned_to), &where->target));
    return item;
}

static inline secret *add_usual_secret(secret_list *list) {
    secret *item = add_secret(list, "KEY", VALUE, STANDIN, "api.example.com");
    secret_value *old;
    item->public_length = strlen("sk-");
    assert_ok(secret_value_new(SLICE(RETIRED), &old));
    assert_ok(secret_add_retired(item, old));
    return item;
}

static inline credentials *index_secrets(secret_list *list) {
    credentials *indexed;
    assert_ok(credentials_new(list, &indexed));
    return indexed;
}
