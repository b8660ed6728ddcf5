#include "vault/store/npm_registry.h"

#include "base/ascii.h"
#include "base/os/text_file.h"

// The last `registry` line wins, as it does for npm.
static slice find_setting(slice lines) {
    slice found = {0};
    while (lines.length) {
        slice value = slice_cut(&lines, '\n');
        if (slice_is(slice_trim(slice_cut(&value, '=')), "registry"))
            found = slice_next_word(&value);
    }
    if (slice_skip(&found, SLICE("\"")))
        return slice_cut(&found, '"');
    return slice_skip(&found, SLICE("'")) ? slice_cut(&found, '\'') : found;
}

// This leaves out a user name, a password and a variable.
static bool suits_an_authority(char c) {
    return ascii_is_alphanumeric(c) || slice_contains(SLICE(".-:[]"), c);
}

static bool put_authority(slice url, buffer *out) {
    if (!slice_skip(&url, SLICE("https://")))
        return false;
    slice named = slice_cut(&url, '/');
    buffer_put(out, named);
    return named.length && slice_all(named, suits_an_authority);
}

bool npm_registry_find(buffer *out) {
    const char *user_home = getenv("HOME");
    file_path own;
    if (!user_home || *user_home != '/' || file_path_format(&own, "%s/.npmrc", user_home))
        own.text[0] = '\0';
    const char *const paths[] = {own.text, "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        CLEANUP(buffer_free) buffer text = {0};
        status result = text_file_read(paths[i], &text, NULL);
        if (result && result != STATUS_NOT_FOUND)
            return false;
        slice url = find_setting(buffer_view(&text));
        if (url.length)
            return put_authority(url, out);
    }
    return false;
}
