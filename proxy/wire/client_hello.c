#include "proxy/wire/client_hello.h"

#include "base/pack.h"

enum {
    RECORD_HANDSHAKE = 22,
    RECORD_MAX = 1 << 14,
    MESSAGE_CLIENT_HELLO = 1,
    EXTENSION_SERVER_NAME = 0,
    NAME_IS_HOST = 0,
};

static status malformed(void) {
    return failure(STATUS_INVALID, "the TLS ClientHello is malformed");
}

// Joins records until they hold the first handshake message, and gives its body.
static status gather(slice input, buffer *joined, slice *body) {
    unpacker records = {.rest = slice_head(input, CLIENT_HELLO_MAX)};
    for (;;) {
        uint64_t type = unpack_number(&records, 1);
        uint64_t major = unpack_number(&records, 2) >> 8;
        uint64_t length = unpack_number(&records, 2);
        if (!records.failed && (type != RECORD_HANDSHAKE || major != 3 || length == 0 || length > RECORD_MAX))
            return malformed();
        buffer_put(joined, unpack_bytes(&records, length));
        TRY(buffer_status(joined));
        if (records.failed && input.length >= CLIENT_HELLO_MAX)
            return failure(STATUS_TOO_LARGE, "the TLS ClientHello is larger than %d KiB",
                           CLIENT_HELLO_MAX >> 10);
        if (records.failed)
            return STATUS_WAITING;

        unpacker message = {.rest = buffer_view(joined)};
        if (unpack_number(&message, 1) != MESSAGE_CLIENT_HELLO)
            return malformed();
        *body = unpack_counted(&message, 3);
        if (!message.failed) // RFC 8446, 5.1: no other message shares its last record
            return unpack_is_done(&message) ? STATUS_OK : malformed();
    }
}

// RFC 6066, 3. With two names, an origin might read the one that was not checked.
static status read_server_name(slice extension, host *name) {
    unpacker outer = {.rest = extension};
    unpacker names = {.rest = unpack_counted(&outer, 2)};
    uint64_t type = unpack_number(&names, 1);
    slice text = unpack_counted(&names, 2);
    if (!unpack_is_done(&outer) || !unpack_is_done(&names) || type != NAME_IS_HOST)
        return malformed();
    if (host_parse(text, name))
        return failure(STATUS_INVALID, "the TLS server name is not valid: %s", status_message());
    return STATUS_OK;
}

status client_hello_read(slice input, bool *named, host *name) {
    CLEANUP(buffer_free) buffer joined = {0};
    unpacker hello = {0};
    TRY(gather(input, &joined, &hello.rest));
    unpack_bytes(&hello, 2 + 32); // version, random
    unpack_counted(&hello, 1);    // session id
    unpack_counted(&hello, 2);    // cipher suites
    unpack_counted(&hello, 1);    // compression methods
    unpacker extensions = {.rest = hello.rest.length ? unpack_counted(&hello, 2) : SLICE("")};
    if (!unpack_is_done(&hello))
        return malformed();

    *named = false;
    while (extensions.rest.length) {
        uint64_t type = unpack_number(&extensions, 2);
        slice extension = unpack_counted(&extensions, 2);
        if (extensions.failed || (type == EXTENSION_SERVER_NAME && *named))
            return malformed();
        if (type == EXTENSION_SERVER_NAME) {
            TRY(read_server_name(extension, name));
            *named = true;
        }
    }
    return STATUS_OK;
}
