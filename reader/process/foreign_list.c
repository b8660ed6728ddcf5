#include "reader/process/foreign_list.h"

static status read_plain(slice text, const host_list_handler *handler) {
    while (text.length) {
        slice line = slice_cut(&text, '\n');
        for (line = slice_cut(&line, '#'); line.length;) {
            slice item = slice_trim(slice_cut(&line, ','));
            // A line with a second column, as in a hosts file, is refused: it may not mean that the
            // host is allowed.
            if (slice_contains(item, ' ') || slice_contains(item, '\t') || slice_contains(item, '='))
                return failure(
                    STATUS_INVALID,
                    "it is neither a list of hosts, one a line, nor settings with a list that stile knows");
            if (item.length)
                TRY(handler->take(handler->context,
                                  &(host_list_entry){.action = VERDICT_ALLOW, .pattern = item}));
        }
    }
    return STATUS_OK;
}

status foreign_list_read(slice text, const host_list_handler *handler) {
    for (slice rest = text; rest.length;) {
        slice line = slice_trim(slice_cut(&rest, '\n'));
        if (slice_starts_with(line, SLICE("{")) || slice_starts_with(line, SLICE("//")) ||
            slice_starts_with(line, SLICE("/*")))
            return foreign_json_read(text, handler);
        if (line.length && line.data[0] != '#')
            break;
    }
    return slice_find(text, SLICE("domains")) != SLICE_NOWHERE && slice_contains(text, '=')
               ? foreign_toml_read(text, handler)
               : read_plain(text, handler);
}
