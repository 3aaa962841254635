/* Fills the table of collectives with the methods of a Collectives, of _collectives.py. They are
 * called from here since ctypes would print and drop an exception, such as a KeyboardInterrupt,
 * that is raised as its callback starts. */
#include <Python.h>

#include "shardline_group.h"

/* Ends the group's call. The exception goes into the object's `failure`, for the caller to raise.
 */
static shl_status keep_exception(PyObject *collectives, shl_error *error) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback)
        PyException_SetTraceback(value, traceback);
    if (PyObject_SetAttrString(collectives, "failure", value) != 0)
        PyErr_Clear();
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    *error = (shl_error){SHL_ERR_COMM, "an exception ended that wait, and they cannot meet again"};
    return SHL_ERR_COMM;
}

/* A request is a reference to the test that the method returned. Only its completion drops that,
 * so a wait that is given up keeps what MPI or gloo may still use. */
static shl_status keep_request(PyObject *collectives, PyObject *test, uint64_t *request,
                               shl_error *error) {
    *request = (uintptr_t)test;
    return test ? SHL_OK : keep_exception(collectives, error);
}

static shl_status start_connect(void *collectives, shl_channel channel, uint64_t *request,
                                shl_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *test = PyObject_CallMethod(collectives, "connect", "i", (int)channel);
    shl_status status = keep_request(collectives, test, request, error);
    PyGILState_Release(gil);
    return status;
}

static shl_status start_reduce(void *collectives, shl_channel channel, shl_reduction reduction,
                               void *data, size_t size, uint64_t *request, shl_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *test = PyObject_CallMethod(collectives, "reduce_at", "iNn", (int)reduction,
                                         PyLong_FromVoidPtr(data), (Py_ssize_t)size);
    shl_status status = keep_request(collectives, test, request, error);
    PyGILState_Release(gil);
    return status;
}

static shl_status test_request(void *collectives, uint64_t request, shl_error *error) {
    PyObject *test = (PyObject *)(uintptr_t)request; /* NOLINT(performance-no-int-to-ptr) */
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyErr_CheckSignals() == 0 ? PyObject_CallNoArgs(test) : NULL;
    int is_done = result ? PyObject_IsTrue(result) : -1;
    shl_status status = is_done ? SHL_OK : SHL_NOT_YET;
    if (is_done < 0)
        status = keep_exception(collectives, error);
    if (status == SHL_OK)
        Py_DECREF(test);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

/* For ctypes, which calls it without the GIL. The caller keeps `collectives` alive. */
SHL_API shl_status shl_python_group_open(PyObject *collectives, int32_t rank, int32_t world,
                                         double timeout, shl_group **group, shl_error *error);

shl_status shl_python_group_open(PyObject *collectives, int32_t rank, int32_t world, double timeout,
                                 shl_group **group, shl_error *error) {
    const shl_collectives table = {.struct_size = sizeof table,
                                   .context = collectives,
                                   .rank = rank,
                                   .world = world,
                                   .reduce = start_reduce,
                                   .test = test_request,
                                   .connect = start_connect};
    return shl_group_open_with(&table, &(shl_group_options){sizeof(shl_group_options), timeout},
                               group, error);
}

/* An shl_files_options' should_stop. `holder` gets what a signal's handler raises, as its
 * `failure`. */
SHL_API int shl_python_should_stop(void *holder);

int shl_python_should_stop(void *holder) {
    PyGILState_STATE gil = PyGILState_Ensure();
    int stops = PyErr_CheckSignals() != 0;
    if (stops)
        keep_exception(holder, &(shl_error){0});
    PyGILState_Release(gil);
    return stops;
}
