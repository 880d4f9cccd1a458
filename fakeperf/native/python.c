/* For an emulator in this process: hands it calls on the caller's own thread, and reaches memory for it.
   shim.c includes this file. It uses Python's stable interface, which is quicker than going through ctypes. */

struct method { const char *name; object (*function)(object, const object *, intptr_t); int flags; const char *doc; };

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
    unsigned long long (*PyLong_AsUnsignedLongLongMask)(object);
    char *(*PyBytes_AsString)(object);
    object (*PyCFunction_NewEx)(struct method *, object, object);
    object none;
};

/* A signal handler can raise just as the Python function is entered. That is rare, unlike a full stack. */
enum { ATTEMPTS = 8 };

static object regions_of(const char *at, const char *end) {
    const struct python *py = host.python;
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
static int64_t forward_to_python(object serve, const struct function *function, const char *message,
                                 size_t before_regions, size_t size) {
    const struct python *py = host.python;
    int gil = py->PyGILState_Ensure();
    /* An extension's destructor may call while an exception is on its way. */
    object type, value, traceback, answer = NULL;
    py->PyErr_Fetch(&type, &value, &traceback);
    object key = py->PyLong_FromVoidPtr(function), call = py->PyBytes_FromStringAndSize(message, before_regions);
    object regions = regions_of(message + before_regions, message + size), frame = py->PyEval_GetFrame();
    for (int attempt = 0; attempt < ATTEMPTS && !answer; attempt++)
        if (!(answer = py->PyObject_CallFunctionObjArgs(serve, key, call, regions, frame ? frame : py->none, NULL)))
            py->PyErr_WriteUnraisable(serve);
    int64_t result = answer ? py->PyLong_AsLongLong(answer) : function->unavailable;
    py->Py_DecRef(key), py->Py_DecRef(call), py->Py_DecRef(regions), py->Py_DecRef(answer);
    if (type) py->PyErr_Restore(type, value, traceback);
    py->PyGILState_Release(gil);
    return result;
}

/* Two Python functions, which only shim_memory.py calls: read(address, size, is_string), write(address, bytes, size). */

static object read_for_python(object self, const object *arguments, intptr_t count) {
    const struct python *py = host.python;
    size_t from = py->PyLong_AsUnsignedLongLongMask(arguments[0]), size = py->PyLong_AsLongLong(arguments[1]);
    object whole = py->PyBytes_FromStringAndSize(NULL, size);
    if (!whole) return NULL;
    size_t got = read_ahead(py->PyBytes_AsString(whole), from, size, py->PyLong_AsLongLong(arguments[2]));
    if (got == size) return whole;
    object part = py->PyBytes_FromStringAndSize(py->PyBytes_AsString(whole), got);
    return py->Py_DecRef(whole), part;
}

static object write_for_python(object self, const object *arguments, intptr_t count) {
    const struct python *py = host.python;
    const char *data = py->PyBytes_AsString(arguments[1]);
    size_t to = py->PyLong_AsUnsignedLongLongMask(arguments[0]);
    return data ? py->PyLong_FromVoidPtr((void *)write_memory(to, data, py->PyLong_AsLongLong(arguments[2]))) : NULL;
}

EXPORT object fakeperf_shim_accessor(int writes) {
    enum { METH_FASTCALL = 0x80 };
    static struct method accessors[] = {{"read", read_for_python, METH_FASTCALL, NULL},
                                        {"write", write_for_python, METH_FASTCALL, NULL}};
    return host.python->PyCFunction_NewEx(&accessors[writes], NULL, NULL);
}
