#include "vault/secret/kind_source.h"

static const kind_field fields[] = {
    KIND_FIELD(secret_source, ttl, FIELD_TIME),          KIND_FIELD(secret_source, keyring, FIELD_PAIRS),
    KIND_FIELD(secret_source, command, FIELD_LIST),      KIND_FIELD(secret_source, program, FIELD_TEXT),
    KIND_FIELD(secret_source, digest, FIELD_TEXT),       KIND_FIELD(secret_source, fresh_until, FIELD_TIME),
    KIND_FIELD(secret_source, failed_until, FIELD_TIME),
};

const secret_kind kind_source = {"source", sizeof(secret_source), fields, COUNT(fields), .is_managed = true};

source_state source_state_of(const secret *item, milliseconds now) {
    const secret_source *source = source_of(item);
    if (!source || now < source->fresh_until)
        return SOURCE_FRESH;
    return now < source->failed_until ? SOURCE_FAILED : SOURCE_STALE;
}
