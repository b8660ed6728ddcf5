#include "proxy/channel/settings.h"

void settings_pack(const settings *self, buffer *out) {
    pack_slice(out, self->rules);
    pack_slice(out, self->exceptions);
    pack_slice(out, self->secrets);
    pack_slice(out, self->guarded);
    pack_slice(out, self->trusted);
    pack_slice(out, self->hosts);
    pack_slice(out, self->dns_servers);
    pack_slice(out, self->ca_certificate);
    pack_slice(out, self->certificate);
    pack_slice(out, self->clients);
    pack_number(out, 1, self->learning);
}

status settings_unpack(slice packed, settings *out) {
    unpacker fields = {.rest = packed};
    out->rules = unpack_slice(&fields);
    out->exceptions = unpack_slice(&fields);
    out->secrets = unpack_slice(&fields);
    out->guarded = unpack_slice(&fields);
    out->trusted = unpack_slice(&fields);
    out->hosts = unpack_slice(&fields);
    out->dns_servers = unpack_slice(&fields);
    out->ca_certificate = unpack_slice(&fields);
    out->certificate = unpack_slice(&fields);
    out->clients = unpack_slice(&fields);
    out->learning = unpack_number(&fields, 1);
    return unpack_is_done(&fields) ? STATUS_OK : failure(STATUS_INVALID, "malformed settings");
}
