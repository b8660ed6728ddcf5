#include "proxy/filter/archive/archive_reader.h"

#include "proxy/filter/archive/signatures.h"

enum { STEP = 16 << 10, LOOKAHEAD = GIT_OBJECT_HEADER_MAX, FLUSH_PACKET = 0x30303030 };
_Static_assert((int)LOOKAHEAD >= (int)SIGNATURE_MAX, "a signature must fit");

static status begin_inflating(archive_reader *self, archive_kind kind, deflate_wrapper wrapper) {
    self->kind = kind;
    self->state = INFLATING;
    return inflater_begin(&self->inflater, wrapper);
}

// Damage is no cause for refusal elsewhere: the signature may have been chance, or a framing such as gRPC's
// or AWS's may have cut into the archive.
static status give_up(archive_reader *self) {
    if (self->is_push && self->kind == ARCHIVE_PACK)
        return failure(STATUS_INVALID, "its git pack is damaged (%s); see what `git fsck` says",
                       status_message());
    self->state = SEEKING;
    self->pack = (git_pack){0};
    return STATUS_OK;
}

static status pass_over(archive_reader *self, slice bytes) {
    for (size_t i = bytes.length - size_min(bytes.length, sizeof self->last_bytes); i < bytes.length; i++)
        self->last_bytes = self->last_bytes << 8 | (uint8_t)bytes.data[i];
    return self->is_in_zip && bytes.length ? self->sink.stored(self->sink.context, bytes) : STATUS_OK;
}

// Within another archive, an entry that cannot be read is most likely some project's test data.
static status begin_zip_entry(archive_reader *self, slice *text) {
    zip_header header = signature_read_zip(*text);
    if (self->is_outermost && header.form == ZIP_ENCRYPTED)
        return failure(STATUS_INVALID, "a zip file in it is encrypted; make it with no password");
    if (self->is_outermost && header.form == ZIP_OTHER_METHOD)
        return failure(STATUS_INVALID, "a zip file in it is compressed in a way that stile cannot read; make "
                                       "it with deflate, which is the usual way");
    self->kind = ARCHIVE_ZIP;
    self->is_in_zip = true;
    self->is_stored = header.form == ZIP_STORED;
    if (header.form != ZIP_DEFLATED && !self->is_stored)
        return pass_over(self, slice_take(text, SIGNATURE_MAX));
    self->header_left = header.length;
    self->state = IN_ZIP_HEADER;
    return STATUS_OK;
}

static status pass_zip_header(archive_reader *self, slice *text) {
    slice passed = slice_take(text, self->header_left);
    self->header_left -= passed.length;
    TRY(pass_over(self, passed));
    if (self->header_left)
        return STATUS_OK;
    self->state = SEEKING;
    self->has_begun = !self->is_stored;
    return self->is_stored ? STATUS_OK : begin_inflating(self, ARCHIVE_ZIP, WRAPPED_IN_NOTHING);
}

static void begin_pack(archive_reader *self, slice *text) {
    self->kind = ARCHIVE_PACK;
    self->is_push = self->is_outermost && self->last_bytes == FLUSH_PACKET;
    self->pack = git_pack_begin(text);
    self->state = self->pack.objects_left ? AT_OBJECT : SEEKING;
}

// A file under .git/objects has too weak a signature to be looked for anywhere but at the start of a file.
static status begin_stream(archive_reader *self, slice text) {
    if (slice_is(text, "\x78"))
        return STATUS_WAITING;
    self->has_begun = true;
    return signature_is_zlib(text) ? begin_inflating(self, ARCHIVE_OBJECT, WRAPPED_IN_ZLIB) : STATUS_OK;
}

static status seek(archive_reader *self, slice *text) {
    if (!self->has_begun)
        return begin_stream(self, *text);
    signature found;
    TRY(pass_over(self, slice_take(text, signature_find(*text, &found))));
    switch (found) {
    case SIGNATURE_GZIP:
        return begin_inflating(self, ARCHIVE_GZIP, WRAPPED_IN_GZIP);
    case SIGNATURE_PACK:
        begin_pack(self, text);
        return STATUS_OK;
    case SIGNATURE_ZIP_ENTRY:
        return begin_zip_entry(self, text);
    case SIGNATURE_ZIP_END:
        self->is_in_zip = false;
        return pass_over(self, slice_take(text, 1));
    case SIGNATURE_ZERO_THEN_ZLIB:
        self->has_begun = self->last_bytes != 0;
        return pass_over(self, slice_take(text, 1));
    case SIGNATURE_BASE64:
        self->kind = ARCHIVE_BASE64;
        self->base64 = (base64_reader){0};
        self->state = IN_BASE64;
        return STATUS_OK;
    default:
        return STATUS_WAITING;
    }
}

static status begin_object(archive_reader *self, slice *text) {
    status result = git_pack_take_header(&self->pack, text);
    if (result == STATUS_INVALID)
        return give_up(self);
    return result ? result : begin_inflating(self, ARCHIVE_PACK, WRAPPED_IN_ZLIB);
}

static status give_output(archive_reader *self) {
    buffer *bytes = &self->output;
    if (self->kind == ARCHIVE_PACK && self->pack.is_delta) {
        buffer_clear(&self->inserted);
        git_pack_read_delta(&self->pack, buffer_view(bytes), &self->inserted);
        bytes = &self->inserted;
    }
    TRY(buffer_status(bytes));
    return buffer_length(bytes) ? self->sink.unpacked(self->sink.context, buffer_view(bytes)) : STATUS_OK;
}

static status inflate_some(archive_reader *self, slice *text) {
    status result = STATUS_OK;
    for (size_t made = STEP; made == STEP && !result && !inflater_has_ended(self->inflater);) {
        buffer_clear(&self->output);
        char *room = buffer_reserve(&self->output, STEP);
        if (!room)
            return buffer_status(&self->output);
        result = inflater_step(self->inflater, text, room, &made);
        buffer_commit(&self->output, made);
        TRY(give_output(self));
    }
    if (result)
        TRY(result == STATUS_INVALID ? give_up(self) : result);
    else if (inflater_has_ended(self->inflater))
        self->state = self->kind == ARCHIVE_PACK && self->pack.objects_left ? AT_OBJECT : SEEKING;
    else
        return STATUS_OK;
    return self->sink.end_entry(self->sink.context);
}

static status decode_some(archive_reader *self, slice *text) {
    slice offered = slice_head(*text, STEP), rest = offered;
    buffer_clear(&self->output);
    bool has_ended = base64_reader_take(&self->base64, &rest, &self->output);
    TRY(give_output(self));
    slice_take(text, offered.length - rest.length);
    if (!has_ended)
        return rest.length == offered.length ? STATUS_WAITING : STATUS_OK;
    self->state = SEEKING;
    return self->sink.end_entry(self->sink.context);
}

// Leaves fewer than LOOKAHEAD bytes.
static status read_most(archive_reader *self, slice *text) {
    static status (*const steps[])(archive_reader *, slice *) = {[SEEKING] = seek,
                                                                 [IN_ZIP_HEADER] = pass_zip_header,
                                                                 [AT_OBJECT] = begin_object,
                                                                 [INFLATING] = inflate_some,
                                                                 [IN_BASE64] = decode_some};
    status result = STATUS_OK;
    while (text->length && !result)
        result = steps[self->state](self, text);
    return result == STATUS_WAITING ? STATUS_OK : result;
}

// Joins the start of `*in` to the unread bytes, and reads past those if it can.
static status read_joined(archive_reader *self, slice *in) {
    slice added = slice_head(*in, LOOKAHEAD);
    buffer_put(&self->unread, added);
    TRY(buffer_status(&self->unread));
    slice rest = buffer_view(&self->unread);
    TRY(read_most(self, &rest));
    size_t returned = rest.length <= added.length && added.length < in->length ? rest.length : 0;
    buffer_consume(&self->unread, buffer_length(&self->unread) - rest.length + returned);
    slice_take(in, added.length - returned);
    return STATUS_OK;
}

status archive_reader_feed(archive_reader *self, slice in) {
    while (in.length && buffer_length(&self->unread))
        TRY(read_joined(self, &in));
    TRY(read_most(self, &in));
    buffer_put(&self->unread, in);
    return buffer_status(&self->unread);
}

bool archive_reader_is_in_entry(const archive_reader *self) {
    return self->state == INFLATING || self->state == IN_BASE64;
}

void archive_reader_restart(archive_reader *self) {
    self->state = SEEKING;
    self->has_begun = self->is_in_zip = self->is_push = false;
    self->last_bytes = 0;
    buffer_clear(&self->unread);
}

void archive_reader_free(archive_reader *self) {
    archive_reader_restart(self);
    inflater_free(TAKE(self->inflater));
    buffer_free(&self->unread);
    buffer_free(&self->output);
    buffer_free(&self->inserted);
}
