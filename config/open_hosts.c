#include "config/open_hosts.h"

static const unsigned char listing[] = {
#include "conf/open-hosts.txt.inc"
};

typedef struct {
    slice lines, line;
    slice kind, name;
} listed_host;

static listed_host before_first(void) {
    return (listed_host){.lines = slice_bytes(listing, sizeof listing)};
}

static bool advance(listed_host *self) {
    while (!(self->name = slice_next_word(&self->line)).length) {
        if (!self->lines.length)
            return false;
        slice with_comment = slice_cut(&self->lines, '\n');
        self->line = slice_cut(&with_comment, '#');
        self->kind = slice_next_word(&self->line);
    }
    return true;
}

static bool is_within(slice name, slice domain) {
    return slice_ends_with(name, domain) &&
           (name.length == domain.length || name.data[name.length - domain.length - 1] == '.');
}

slice open_hosts_kind_of(slice name) {
    listed_host best = {0};
    for (listed_host each = before_first(); advance(&each);)
        if (is_within(name, each.name) && each.name.length > best.name.length)
            best = each;
    return best.kind;
}

bool open_hosts_has_within(slice domain) {
    for (listed_host each = before_first(); advance(&each);)
        if (is_within(each.name, domain))
            return true;
    return false;
}
