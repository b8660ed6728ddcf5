#include "proxy/policy/log_keep.h"

#include "base/ascii.h"

status log_keep_parse(slice text, milliseconds *longest) {
    milliseconds keep = 0;
    if (clock_parse_duration(text, &keep) || keep < SECONDS(1))
        return failure(STATUS_INVALID,
                       "`log keep` takes a duration from 1s to 36500d, like `log keep 90d`; to "
                       "keep the log for ever, remove the line");
    // Someone who meant months would lose nearly the whole log, for good.
    slice unit = text, count = slice_take_while(&unit, ascii_is_digit);
    if (slice_is_any_case(unit, "m"))
        return failure(STATUS_INVALID,
                       "m means minutes; for months write days, like `log keep 90d`, or if you mean minutes, "
                       "`log keep 0h%.*sm`",
                       SLICE_ARGS(count));
    *longest = keep > *longest ? keep : *longest;
    return STATUS_OK;
}
