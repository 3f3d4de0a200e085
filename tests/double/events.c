// Events. One is reported as failed only once its real work is over, so that host memory is safe.
#include "double.h"

enum { CL_RUNNING = 1, CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3, CL_PROFILING_COMMAND_QUEUED = 0x1280 };

static int _Atomic unsettled_user_events;
static bool _Atomic has_waited_since_loss;

Ptr clCreateUserEvent(Ptr context, int *code) {
    TRY_NEW(ENTER(context, CONTEXT));
    Ptr event = track(REAL(clCreateUserEvent)(context, code), EVENT, context);
    if (event) unsettled_user_events++;
    return event;
}

int clSetUserEventStatus(Ptr event, int status) {
    if (status < 0) return breach(__func__, "a user event that fails breaks the order of PoCL's queues");
    TRY(ENTER(event, EVENT) ?: REAL(clSetUserEventStatus)(event, status));
    unsettled_user_events--;
    return 0;
}

int clWaitForEvents(u32 count, const Ptr *events) {
    TRY(enter(__func__) ?: use_all(__func__, count, events, EVENT) ?: REAL(clWaitForEvents)(count, events));
    has_unfinished_kernel = false;
    for (u32 index = 0; index < count; index++) {
        if (is_lost(events[index])) {
            has_waited_since_loss = true;
            return CL_OUT_OF_RESOURCES;
        }
        if (find(events[index])->failure) return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    }
    return 0;
}

int clGetEventInfo(Ptr event, u32 name, INFO) {
    TRY(ENTER(event, EVENT));
    bool lost = is_lost(event);
    // Behind a user event the wait might never end. The event is then reported as it is until it is over.
    if (lost && !unsettled_user_events) REAL(clWaitForEvents)(1, &event);
    TRY(REAL(clGetEventInfo)(event, name, PASS_INFO));
    int *status = value;
    if (name != CL_EVENT_COMMAND_EXECUTION_STATUS || !status || *status > 0) return 0;
    if (lost && in_mode("intel-gpu") && !has_waited_since_loss) return *status = CL_RUNNING, 0;
    if (lost) return CL_OUT_OF_RESOURCES;
    *status = *status ?: find(event)->failure;
    return 0;
}

int clGetEventProfilingInfo(Ptr event, u32 name, INFO) {
    TRY(ENTER(event, EVENT));
    // Each stage comes a second after the one before, in ticks of 24 MHz.
    if (in_mode("apple")) return ANSWER(u64, (name - CL_PROFILING_COMMAND_QUEUED) * 24000000ull);
    return is_lost(event) ? CL_OUT_OF_RESOURCES : REAL(clGetEventProfilingInfo)(event, name, PASS_INFO);
}
