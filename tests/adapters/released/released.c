/* An extension written against the first released klucb.h. It calls every member of the table. */
#include <klucb.h>

static PyObject *call_all(PyObject *module, PyObject *unused)
{
    const klucb_api *api = klucb_import();
    const klucb_family poisson = {KLUCB_POISSON, 0, 0}, *f = &poisson;
    const double first[2] = {0.3, 0.8}, second[2] = {0.5, 0.9};
    double out[4][2];
    Py_ssize_t path[3];
    klucb_bandit *bandit;
    int i;
    if (!api) return NULL;
    api->kl_array(f, first, second, out[0], 2);
    api->upper_bound_array(f, first, second, out[1], 2);
    api->lower_bound_array(f, first, second, out[2], 2);
    api->index_array(f, first, second, 50, 1, 2, out[3], 2);
    bandit = api->bandit_new(NULL, 2, 0, 0, 0, 1);
    for (i = 0; i < 3; i++) {
        path[i] = api->bandit_select(bandit);
        api->bandit_update(bandit, path[i], (double)path[i]);
    }
    api->bandit_free(bandit);
    return Py_BuildValue(
        "(dddd)(dddd)(dddd)(dd)(nnnn)", api->kl(0.3, 0.5), api->upper_bound(0.3, 0.5),
        api->lower_bound(0.3, 0.5), api->index(0.3, 0.5, 50, 1, 2), api->family_kl(f, 0.3, 0.5),
        api->family_upper_bound(f, 0.3, 0.5), api->family_lower_bound(f, 0.3, 0.5),
        api->family_index(f, 0.3, 0.5, 50, 1, 2), out[0][0], out[1][0], out[2][0], out[3][0],
        api->max_expectation(first, second, 2, 0.1, NULL), api->kinf(first, second, 2, 0.85),
        api->select(NULL, first, second, 50, 1, 2, 2), path[0], path[1], path[2]);
}

static PyMethodDef methods[] = {{"call_all", call_all, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "released", NULL, 0, methods};

PyMODINIT_FUNC PyInit_released(void)
{
    PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
