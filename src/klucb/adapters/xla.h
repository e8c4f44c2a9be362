/* The little of XLA's foreign function interface that our handler touches, at version 0.1 of its
   binary layout. Each struct stops after the last field that we use. A test holds them to the
   installed jaxlib's xla/ffi/api/c_api.h, so that building needs no such header. */
#ifndef KLUCB_XLA_H
#define KLUCB_XLA_H

#include <stddef.h>
#include <stdint.h>

enum { XLA_MAJOR = 0, XLA_MINOR = 1, XLA_METADATA = 1, XLA_INVALID_ARGUMENT = 3 };
/* Each is followed by the wider types of its kind, up to 64 bits. */
enum { XLA_S8 = 2, XLA_U8 = 6, XLA_F16 = 10 };

typedef struct {
    size_t struct_size;
    void *extension_start;
    int dtype;
    void *data;
    int64_t rank;
    int64_t *dims;
} XlaBuffer;

typedef struct {
    int dtype;
    size_t size;
    void *data;
} XlaArray;

/* Of arguments or of results. */
typedef struct {
    size_t struct_size;
    void *extension_start;
    int64_t size;
    void *types;
    XlaBuffer **buffers;
} XlaBuffers;

typedef struct {
    size_t struct_size;
    void *extension_start;
    int64_t size;
    void *types, *names;
    XlaArray **attrs;
} XlaAttributes;

typedef struct {
    size_t struct_size;
    void *extension_start;
    int major_version, minor_version;
} XlaVersion;

typedef struct {
    size_t struct_size;
    XlaVersion api_version;
    uint32_t traits;
} XlaMetadata;

typedef struct {
    size_t struct_size;
    void *extension_start;
    const char *message;
    int errc;
} XlaError;

typedef struct {
    size_t struct_size;
    void *extension_start;
    XlaVersion api_version;
    void *internal_api;
    void *(*create_error)(XlaError *);
} XlaApi;

/* If its type is XLA_METADATA, the call only asks which version the handler was written for. */
typedef struct {
    size_t struct_size;
    int type;
    void *next;
    XlaMetadata *metadata;
} XlaExtension;

typedef struct {
    size_t struct_size;
    XlaExtension *extension_start;
    const XlaApi *api;
    void *ctx;
    int stage;
    XlaBuffers args, rets;
    XlaAttributes attrs;
} XlaFrame;

#endif
