#include "vault/match/aws_keys.h"

#define SCHEME "aws-sigv4"

static const struct {
    const char *variable, *mark;
} parts[AWS_PART_COUNT] = {
    [AWS_KEY_ID] = {"AWS_ACCESS_KEY_ID", "key_id"},
    [AWS_SECRET_KEY] = {"AWS_SECRET_ACCESS_KEY", "secret_key"},
    [AWS_SESSION_TOKEN] = {"AWS_SESSION_TOKEN", "session_token"},
};

status aws_keys_mark(secret *item) {
    for (size_t i = 0; i < COUNT(parts) && !item->signing; i++) {
        if (slice_find(slice_of(item->name), slice_of(parts[i].variable)) == SLICE_NOWHERE)
            continue;
        item->signing = json_pack("{ssss}", "scheme", SCHEME, "part", parts[i].mark);
        if (!item->signing)
            return failure_memory();
    }
    return STATUS_OK;
}

bool aws_keys_is(const secret *item, aws_part part) {
    return item && json_object_size(item->signing) == 2 &&
           slice_is(json_member_text(item->signing, "scheme"), SCHEME) &&
           slice_is(json_member_text(item->signing, "part"), parts[part].mark);
}

const secret *aws_keys_find(const credentials *secrets, const secret *key_id, aws_part part, buffer *name) {
    slice suffix = slice_of(key_id->name), variable = slice_of(parts[AWS_KEY_ID].variable);
    buffer_put(name, slice_take(&suffix, slice_find(suffix, variable)));
    buffer_put_text(name, parts[part].variable);
    buffer_put(name, slice_after(suffix, variable.length));
    const secret *found = credentials_named(secrets, buffer_view(name));
    return aws_keys_is(found, part) && !found->project == !key_id->project ? found : NULL;
}
