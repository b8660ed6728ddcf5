// What a project is offered on its own repository at GitHub: the rules, and a token that is pinned to it.
#pragma once

#include "base/os/home.h"

// {0} is empty.
typedef struct {
    buffer repository; // OWNER/NAME
    buffer readable;   // that and those of its other remotes, with commas between
    buffer branch;     // the default one, or empty if the checkout does not say
} github_grant;

// False unless a remote of the project is on github.com. The first such is the one to write to.
bool github_grant_find(const home *where, github_grant *out);
// Appends the question.
void github_grant_describe(const github_grant *self, buffer *out);
MUST_USE status github_grant_give(const github_grant *self, const home *where);
void github_grant_free(github_grant *self);
