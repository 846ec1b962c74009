/* capsd._native: libcapsd's functions for Python, one for one. capsd/_native.pyi gives their types.
 *
 * It stands where ctypes could, because importing ctypes takes longer than a whole check. Calls
 * that may wait for a probe release the interpreter's lock.
 */
#include <Python.h>
#include <unistd.h>

#include "capsd/capsd.h"

static const char kView[] = "capsd.view";
static const char kRequirement[] = "capsd.requirement";

/* A driver's or a user's bytes need not be UTF-8. */
static PyObject* Text(const char* text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static PyObject* Raise(capsd_error* error) {
  PyObject* errors = PyImport_ImportModule("capsd._errors");
  PyObject* exception =
      errors ? PyObject_CallMethod(errors, "from_library", "iN", error->kind, Text(error->message))
             : NULL;
  if (exception) PyErr_SetObject((PyObject*)Py_TYPE(exception), exception);
  Py_XDECREF(exception);
  Py_XDECREF(errors);
  capsd_free(error);
  return NULL;
}

static void FreeCapsule(PyObject* capsule) {
  capsd_free(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static PyObject* Capsule(void* object, const char* name, capsd_error* error) {
  if (!object) return Raise(error);
  PyObject* capsule = PyCapsule_New(object, name, FreeCapsule);
  if (!capsule) capsd_free(object);
  return capsule;
}

static int ToView(PyObject* capsule, capsd_view** view) {
  *view = PyCapsule_GetPointer(capsule, kView);
  return *view != NULL;
}

static int ToRequirement(PyObject* capsule, capsd_requirement** requirement) {
  *requirement = PyCapsule_GetPointer(capsule, kRequirement);
  return *requirement != NULL;
}

static PyObject* Version(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(arguments)) {
  return Text(capsd_version());
}

/* A view with `options`, or else with those of `old`. */
static PyObject* NewView(char** options, const capsd_view* old) {
  /* Once the lock is released another thread may set a variable, which frees the list. The C
   * library never frees the strings. */
  size_t count = 0;
  while (environ && environ[count]) ++count;
  const char** variables = PyMem_New(const char*, count + 1);
  if (!variables) return PyErr_NoMemory();
  for (size_t i = 0; i < count; ++i) variables[i] = environ[i];
  variables[count] = NULL;

  capsd_error* error;
  PyThreadState* thread = PyEval_SaveThread();
  capsd_view* view = options ? capsd_open((const char* const*)options, variables, &error)
                             : capsd_reopen(old, variables, &error);
  PyEval_RestoreThread(thread);
  PyMem_Free(variables);
  return Capsule(view, kView, error);
}

static PyObject* Open(PyObject* Py_UNUSED(module), PyObject* arguments) {
  const Py_ssize_t count = PyTuple_Size(arguments);
  char** options = PyMem_New(char*, count + 1);
  if (!options) return PyErr_NoMemory();
  options[count] = NULL;
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (PyBytes_AsStringAndSize(PyTuple_GetItem(arguments, i), &options[i], NULL) != 0) {
      PyMem_Free(options);
      return NULL;
    }
  }
  PyObject* view = NewView(options, NULL);
  PyMem_Free(options);
  return view;
}

static PyObject* Reopen(PyObject* Py_UNUSED(module), PyObject* capsule) {
  capsd_view* old;
  return ToView(capsule, &old) ? NewView(NULL, old) : NULL;
}

static PyObject* Compile(PyObject* Py_UNUSED(module), PyObject* arguments) {
  capsd_view* view;
  const char* text;
  if (!PyArg_ParseTuple(arguments, "O&y", ToView, &view, &text)) return NULL;
  capsd_error* error;
  capsd_requirement* requirement = capsd_compile(view, text, &error);
  return Capsule(requirement, kRequirement, error);
}

typedef struct {
  capsd_view* view;
  capsd_requirement* requirement;
  capsd_scope scope;
  uint32_t number;
} Question;

static int ParseQuestion(PyObject* arguments, Question* question) {
  return PyArg_ParseTuple(arguments, "O&O&iI", ToView, &question->view, ToRequirement,
                          &question->requirement, &question->scope, &question->number);
}

static PyObject* Test(PyObject* Py_UNUSED(module), PyObject* arguments) {
  Question q;
  if (!ParseQuestion(arguments, &q)) return NULL;
  PyThreadState* thread = PyEval_SaveThread();
  const capsd_verdict verdict = capsd_test(q.view, q.requirement, q.scope, q.number);
  PyEval_RestoreThread(thread);
  return PyLong_FromLong(verdict);
}

/* Takes over `item`. Returns `list`, or drops it and returns NULL. */
static PyObject* Append(PyObject* list, PyObject* item) {
  if (!item || PyList_Append(list, item) != 0) Py_CLEAR(list);
  Py_XDECREF(item);
  return list;
}

static PyObject* Explain(PyObject* Py_UNUSED(module), PyObject* arguments) {
  Question q;
  if (!ParseQuestion(arguments, &q)) return NULL;
  capsd_error* error;
  PyThreadState* thread = PyEval_SaveThread();
  capsd_answer* answer = capsd_explain(q.view, q.requirement, q.scope, q.number, &error);
  PyEval_RestoreThread(thread);
  if (!answer) return Raise(error);
  PyObject* wanted = PyList_New(0);
  for (size_t i = 0; wanted && i < answer->wanted_count; ++i) {
    const capsd_fact* fact = &answer->wanted[i];
    wanted = Append(wanted, Py_BuildValue("iyy", fact->kind, fact->name, fact->symbol));
  }
  PyObject* result = Py_BuildValue("iNNsN", answer->verdict, Text(answer->reason),
                                   Text(answer->source), answer->source_kind, wanted);
  capsd_free(answer);
  return result;
}

static PyObject* Supply(PyObject* Py_UNUSED(module), PyObject* arguments) {
  capsd_view* view;
  capsd_fact fact;
  if (!PyArg_ParseTuple(arguments, "O&iyyiyy", ToView, &view, &fact.kind, &fact.name, &fact.symbol,
                        &fact.present, &fact.value, &fact.detail)) {
    return NULL;
  }
  capsd_error* error;
  if (!capsd_supply(view, &fact, &error)) return Raise(error);
  Py_RETURN_NONE;
}

static PyObject* Json(PyObject* Py_UNUSED(module), PyObject* arguments) {
  capsd_view* view;
  const char* subject;
  if (!PyArg_ParseTuple(arguments, "O&s", ToView, &view, &subject)) return NULL;
  capsd_error* error;
  PyThreadState* thread = PyEval_SaveThread();
  char* json = capsd_json(view, subject, &error);
  PyEval_RestoreThread(thread);
  if (!json) return Raise(error);
  PyObject* text = Text(json);
  capsd_free(json);
  return text;
}

static PyObject* ReleaseNumbers(PyObject* Py_UNUSED(module), PyObject* arguments) {
  const char* version;
  if (!PyArg_ParseTuple(arguments, "s", &version)) return NULL;
  const size_t count = capsd_release_numbers(version, NULL, 0);
  uint64_t* numbers = PyMem_New(uint64_t, count + 1);
  if (!numbers) return PyErr_NoMemory();
  PyObject* list =
      capsd_release_numbers(version, numbers, count) == count ? PyList_New(0) : PyErr_NoMemory();
  for (size_t i = 0; list && i < count; ++i) {
    list = Append(list, PyLong_FromUnsignedLongLong(numbers[i]));
  }
  PyMem_Free(numbers);
  return list;
}

static PyMethodDef methods[] = {
    {"version", Version, METH_NOARGS, NULL},
    {"open", Open, METH_VARARGS, NULL},
    {"reopen", Reopen, METH_O, NULL},
    {"compile", Compile, METH_VARARGS, NULL},
    {"test", Test, METH_VARARGS, NULL},
    {"explain", Explain, METH_VARARGS, NULL},
    {"supply", Supply, METH_VARARGS, NULL},
    {"json", Json, METH_VARARGS, NULL},
    {"release_numbers", ReleaseNumbers, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "capsd._native",
                                 .m_methods = methods, .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
