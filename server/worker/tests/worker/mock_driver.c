/* A stand-in for libcuda with one small GPU that runs nothing. The calls that are not here just succeed.
 *
 * MOCK_INIT is cuInit's status, or "hang" or "abort". MOCK_VERSION is the driver's CUDA version.
 * MOCK_ATTRIBUTE is cuFuncSetAttribute's status. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int cuInit(unsigned flags) {
    const char *status = getenv("MOCK_INIT");
    if (!status) return 0;
    if (!strcmp(status, "abort")) abort();
    if (!strcmp(status, "hang")) sleep(600);
    return atoi(status);
}

int cuDriverGetVersion(int *version) {
    *version = getenv("MOCK_VERSION") ? atoi(getenv("MOCK_VERSION")) : 13000;
    return 0;
}

int cuGetErrorString(int error, const char **text) { *text = "mock error"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int length, int device) { strcpy(name, "Mock GPU"); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 2000000000; return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = 1000000000; *total = 2000000000; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = context; return 0; }
int cuModuleLoadData(void **module, const void *image) { *module = module; return 0; }
int cuModuleGetFunction(void **function, void *module, const char *name) { *function = function; return 0; }
int cuMemAlloc_v2(size_t *address, size_t bytes) { *address = 0; return 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    enum { MAJOR = 75, MINOR = 76, SHARED_PER_SM = 81 };
    *value = attribute == MAJOR ? 8 : attribute == MINOR ? 0 : attribute == SHARED_PER_SM ? 65536 : 1024;
    return 0;
}

/* Memory holds every byte value, in a cycle that is out of step with any chunk size. */
int cuMemcpyDtoHAsync_v2(unsigned char *host, size_t address, size_t bytes, void *stream) {
    for (size_t i = 0; i < bytes; i++) host[i] = (address + i) % 257;
    return 0;
}

int cuFuncSetAttribute() { return getenv("MOCK_ATTRIBUTE") ? atoi(getenv("MOCK_ATTRIBUTE")) : 0; }

/* Nothing may be taken from under a kernel. */
static int is_running;
int cuLaunchKernel() { is_running = 1; return 0; }
int cuStreamSynchronize() { is_running = 0; return 0; }
int cuMemFree_v2() { if (is_running) abort(); return 0; }
int cuModuleUnload() { if (is_running) abort(); return 0; }
