/* What a host of FMUs cannot do in Python. It is built with no C runtime. */

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define SN_API __declspec(dllexport)
#else
#define SN_API __attribute__((visibility("default")))
#endif

enum { SN_WARNING = 1 };

/* Every platform passes a va_list as one pointer. */
typedef void sn_listener(void *environment, int status, const char *format, va_list values);

static sn_listener *sn_listen;

SN_API void sn_log_to(sn_listener *listener) { sn_listen = listener; }

/* FMI 2.0's logger, whose variable arguments ctypes cannot take. */
SN_API void sn_log_fmi2(void *environment, const char *instance, int status, const char *category,
                        const char *format, ...) {
    va_list values;
    (void)instance, (void)category;
    va_start(values, format);
    if (status >= SN_WARNING && format) sn_listen(environment, status, format, values);
    va_end(values);
}

SN_API void sn_log_fmi3(void *environment, int status, const char *category, const char *text) {
    if (text) sn_log_fmi2(environment, NULL, status, category, "%s", text);
}

/* Calls `end` once the other end of a pipe has closed. It needs no GIL, which an FMU that hangs
 * may hold. */
SN_API void sn_end_with_pipe(int (*read)(int, void *, size_t), int pipe,
                             int (*end)(intptr_t process, int code), intptr_t process, int code) {
    char byte;
    while (read(pipe, &byte, 1)) continue;
    end(process, code);
}
