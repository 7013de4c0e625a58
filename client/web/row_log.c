#include "client/web/row_log.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/common/result_layout.h"
#include "client/web/page_number.h"
#include "client/web/table_view.h"
#include "proto/base/clock.h"

enum { LOGS_MAX = 8, RECORDS_MAX = 1 << 16, READ_MS = 100, CONNECT_MS = 700, LINGER_S = 3 };

static const double ANSWER_DELAY_S = 0.2;

struct row_record {
    uint64_t frame, time_ns, received_ns;
    double revision, lost_before, rows, values[];
};

struct row_log {
    struct row_logs *logs;
    struct topic topic;
    uint64_t row;
    pthread_t thread;
    bool running;
    double asked;         /* the time of the last request */
    struct error failure; /* why the thread exited */

    uint64_t number, written;
    struct annotations annotations; /* the columns and the unit */
    size_t record_bytes;
    char *records; /* record n has place n modulo RECORDS_MAX */
};

/* The lock guards all fields, and those of the logs. */
struct row_logs {
    const char *at;
    pthread_mutex_t lock;
    bool stopping;
    struct row_log items[LOGS_MAX];
};

/* The log's thread */

static void begin_columns(struct row_log *log, const struct table_record *table) {
    if (log->records) { /* until then, requests have the first number and expect record 0 */
        log->number = random_page_number();
        log->written = 0;
    }
    log->annotations = table->annotations;
    log->record_bytes = sizeof(struct row_record) + table->geometry.width * sizeof(double);
    free(log->records);
    log->records = must(malloc(RECORDS_MAX * log->record_bytes));
}

static void add_record(struct row_log *log, const rim_result *result) {
    struct table_record table;
    if (!result_table(result, &table)) {
        error_set(&log->failure, "%s gives images, not tables", log->topic.output.text);
        return;
    }
    if (strcmp(table.annotations.columns, log->annotations.columns) != 0 ||
        strcmp(table.annotations.unit, log->annotations.unit) != 0)
        begin_columns(log, &table);
    struct row_record *record =
        (struct row_record *)(log->records + log->written++ % RECORDS_MAX * log->record_bytes);
    *record = (struct row_record){table.frame,
                                  table.time_ns,
                                  result->received_ns,
                                  (double)table.revision,
                                  result->restarted ? NAN : (double)result->lost_before,
                                  table.geometry.height};
    for (int column = 0; column < table.geometry.width; column++)
        record->values[column] = rim_result_value(result, log->row, column);
}

static void *follow(void *argument) {
    struct row_log *log = argument;
    struct row_logs *logs = log->logs;
    rim_subscriber *subscriber = NULL;
    rim_error cause;
    rim_code code = rim_subscriber_open(logs->at, topic_text(&log->topic).text, RIM_SKIP,
                                        CONNECT_MS, &subscriber, &cause);
    for (bool running = true; running;) {
        const rim_result *result = NULL;
        if (subscriber)
            code = rim_subscriber_read(subscriber, READ_MS, &result, &cause);
        pthread_mutex_lock(&logs->lock);
        if (result)
            add_record(log, result);
        else if (!subscriber || code == RIM_FAILED)
            error_set(&log->failure, "%s", cause.text);
        running = log->running =
            !*log->failure.text && !logs->stopping && clock_seconds() < log->asked + LINGER_S;
        if (!running) {
            free(log->records);
            log->records = NULL;
        }
        pthread_mutex_unlock(&logs->lock);
        if (result)
            rim_subscriber_release(subscriber, result);
    }
    rim_subscriber_close(subscriber);
    return NULL;
}

/* The requests' threads */

/* A place that was asked about lately is not reused, so that its request can read the failure. */
static struct row_log *find_log(struct row_logs *logs, const struct row_request *request,
                                struct error *error) {
    struct row_log *unused = NULL;
    for (struct row_log *log = logs->items; log < logs->items + LOGS_MAX; log++) {
        if (log->running && log->row == request->row && topic_equal(&log->topic, &request->topic))
            return log;
        if (!unused && !log->running && (!log->logs || clock_seconds() > log->asked + 1))
            unused = log;
    }
    if (!unused) {
        error_set(error, "the limit of %d plotted rows is reached; close a page", LOGS_MAX);
        return NULL;
    }
    if (unused->logs)
        pthread_join(unused->thread, NULL);
    *unused = (struct row_log){logs, request->topic, request->row, .running = true,
                               .number = random_page_number()};
    return must(pthread_create(&unused->thread, NULL, follow, unused) ? NULL : unused);
}

static void add_records(const struct row_log *log, uint64_t wanted, struct binary_reply *reply) {
    uint64_t first = MAX(MIN(wanted, log->written), log->written - MIN(log->written, RECORDS_MAX));
    json_add_count(reply->json, "log", log->number);
    json_add_count(reply->json, "next", log->written);
    json_add_count(reply->json, "missed", first - MIN(wanted, first));
    table_view_add_columns(log->annotations.columns, log->annotations.unit, reply->json);
    binary_reply_add_array(reply, reply->json, "records", SAMPLE_F64,
                           (log->written - first) * log->record_bytes / sizeof(double));
    for (uint64_t n = first; n < log->written; n++)
        fwrite_unlocked(log->records + n % RECORDS_MAX * log->record_bytes, 1, log->record_bytes,
                        reply->out);
}

bool row_logs_read(struct row_logs *logs, const struct row_request *request,
                   struct binary_reply *reply, struct error *error) {
    pthread_mutex_lock(&logs->lock);
    struct row_log *log = find_log(logs, request, error);
    bool ok = log;
    if (log) {
        uint64_t number = log->number;
        uint64_t next = request->log == number ? request->next : request->log ? 0 : log->written;
        log->asked = clock_seconds();
        pthread_mutex_unlock(&logs->lock);
        clock_sleep(ANSWER_DELAY_S);
        pthread_mutex_lock(&logs->lock);
        ok = (log->running && topic_equal(&log->topic, &request->topic) &&
              log->row == request->row) ||
             FAIL(error, "%s", *log->failure.text ? log->failure.text : "the server is busy");
        if (ok)
            add_records(log, log->number == number ? next : 0, reply);
    }
    pthread_mutex_unlock(&logs->lock);
    return ok;
}

struct row_logs *row_logs_create(const char *at) {
    struct row_logs *logs = must(malloc(sizeof *logs));
    *logs = (struct row_logs){at, PTHREAD_MUTEX_INITIALIZER};
    return logs;
}

void row_logs_destroy(struct row_logs *logs) {
    if (!logs)
        return;
    pthread_mutex_lock(&logs->lock);
    logs->stopping = true;
    pthread_mutex_unlock(&logs->lock);
    for (size_t i = 0; i < LOGS_MAX; i++)
        if (logs->items[i].logs)
            pthread_join(logs->items[i].thread, NULL);
    free(logs);
}
