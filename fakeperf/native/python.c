/* Hands a call to the emulator in this process, on the caller's own thread. shim.c includes this file.
   It uses Python's stable interface, since a ctypes callback alone would cost a fifth of the call. */

typedef struct object *object;

/* same_process.py fills these in, in this order. */
struct python {
    void *(*PyGILState_GetThisThreadState)(void);
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int);
    void (*PyErr_Fetch)(object *, object *, object *);
    void (*PyErr_Restore)(object, object, object);
    void (*PyErr_WriteUnraisable)(object);
    object (*PyEval_GetFrame)(void);
    object (*PyLong_FromVoidPtr)(const void *);
    long long (*PyLong_AsLongLong)(object);
    object (*PyBytes_FromStringAndSize)(const char *, intptr_t);
    object (*PyDict_New)(void);
    int (*PyDict_SetItem)(object, object, object);
    object (*PyObject_CallFunctionObjArgs)(object, ...);
    void (*Py_DecRef)(object);
    object none;
};

/* A signal handler can raise just as the Python function is entered. That is rare, unlike a full stack. */
enum { ATTEMPTS = 8 };

static object regions_of(const struct python *py, const char *at, const char *end) {
    object regions = py->PyDict_New();
    for (struct region region; regions && at < end; at += region.size) {
        memcpy(&region, at, sizeof region), at += sizeof region;
        object address = py->PyLong_FromVoidPtr((void *)(uintptr_t)region.address);
        object data = py->PyBytes_FromStringAndSize(at, region.size);
        if (address && data) py->PyDict_SetItem(regions, address, data);
        py->Py_DecRef(address), py->Py_DecRef(data);
    }
    return regions;
}

/* Calls serve(the function's address, the message up to its regions, the regions, the calling frame or None). */
static int64_t forward_to_python(const struct python *py, object serve, const struct function *function,
                                 const char *message, size_t before_regions, size_t size) {
    int gil = py->PyGILState_Ensure();
    /* An extension's destructor may call while an exception is on its way. */
    object type, value, traceback, answer = NULL;
    py->PyErr_Fetch(&type, &value, &traceback);
    object key = py->PyLong_FromVoidPtr(function), call = py->PyBytes_FromStringAndSize(message, before_regions);
    object regions = regions_of(py, message + before_regions, message + size), frame = py->PyEval_GetFrame();
    for (int attempt = 0; attempt < ATTEMPTS && !answer; attempt++)
        if (!(answer = py->PyObject_CallFunctionObjArgs(serve, key, call, regions, frame ? frame : py->none, NULL)))
            py->PyErr_WriteUnraisable(serve);
    int64_t result = answer ? py->PyLong_AsLongLong(answer) : function->unavailable;
    py->Py_DecRef(key), py->Py_DecRef(call), py->Py_DecRef(regions), py->Py_DecRef(answer);
    if (type) py->PyErr_Restore(type, value, traceback);
    py->PyGILState_Release(gil);
    return result;
}
