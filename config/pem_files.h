// Checks the PEM files that rules name.
#pragma once

#include "base/buffer.h"

// Only the certificates are passed on, as a PEM file often holds a private key too.
MUST_USE status pem_copy_certificates(slice pem, buffer *out);
// Whether it has a certificate and that certificate's key.
MUST_USE status pem_check_identity(slice pem);
