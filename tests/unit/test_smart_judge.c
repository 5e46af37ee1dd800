/* Decoding and judging. The JSON here is synthetic, with ' for ". */
#include <stdlib.h>
#include <unistd.h>

#include "checks/smart/judge.h"
#include "lib/files.h"
#include "lib/units.h"
#include "tests/unit/support/unit.h"

#define CORPUS "../shared/corpus/smart/"
#define PASSED "'smart_status': {'passed': true}, "
#define ATTRIBUTE(id, name, raw, when)                                         \
    PASSED "'ata_smart_attributes': {'table': [{'id': " #id ", 'name': '" name \
           "', 'when_failed': '" when "', 'raw': {'value': 8589934592000, 'string': '" raw "'}}]}"
#define ENTRY(kind, status) "{'type': {'value': " #kind "}, 'status': {'value': " #status "}}"
#define ATA_LOG(entries) PASSED "'ata_smart_self_test_log': {'standard': {'table': [" entries "]}}"
#define NVME(fields) "'nvme_smart_health_information_log': {" fields "}"
#define LINK(speed)                                                \
    PASSED "'interface_speed': {'max': {'units_per_second': 60}, " \
           "'current': {'units_per_second': " #speed "}}"
#define PHY(count) PASSED "'scsi_sas_port_1': {'phy_0': {'invalid_dword_count': " #count "}}"
#define MESSAGE(text) "'smartctl': {'messages': [{'string': '" text "'}]}"

static struct smart_health decode(const char *members)
{
    char *text = text_printf("{%s}", members);
    for (char *quote = strchr(text, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    struct smart_health health;
    struct error error = {0};
    if (!smart_decode(text, strlen(text), &health, &error)) {
        fail_msg("%s: %s", text, error.message);
    }
    free(text);
    return health;
}

/* The code of the only problem, or "". */
static const char *code_of(const char *members, json_t *history)
{
    struct smart_health health = decode(members);
    struct smart_judgement judgement;
    smart_judge(&health, history, &judgement);
    assert_in_range(judgement.count, 0, 1);
    return judgement.count > 0 ? smart_findings.types[judgement.problems[0].code].code : "";
}

static const struct {
    const char *members;
    const char *code;
} rules[] = {
    {"'smart_status': {'passed': false}", "smart.health_failed"},
    {ATTRIBUTE(5, "Reallocated_Sector_Ct", "1", ""), "smart.reallocated"},
    {ATTRIBUTE(5, "Reallocated_Sector_Ct", "0 (2000 0)", ""), ""},
    {ATTRIBUTE(187, "Reported_Uncorrect", "1", ""), "smart.uncorrectable"},
    {ATTRIBUTE(197, "Current_Pending_Sector", "1", ""), "smart.pending"},
    {ATTRIBUTE(197, "Current_Pending_ECC_Cnt", "1", ""), ""},
    {ATTRIBUTE(198, "Offline_Uncorrectable", "1", ""), "smart.uncorrectable"},
    {ATTRIBUTE(198, "Host_Reads_GiB", "4096", ""), ""},
    {ATTRIBUTE(199, "UDMA_CRC_Error_Count", "3", ""), "smart.old_link_errors"},
    {ATTRIBUTE(199, "UDMA_CRC_Error_Count", "0", ""), ""},
    {ATTRIBUTE(3, "Spin_Up_Time", "0", "now"), "smart.attribute_failing"},
    {ATTRIBUTE(3, "Spin_Up_Time", "0", "past"), "smart.attribute_recovered"},
    {ATTRIBUTE(190, "Airflow_Temperature_Cel", "35", "past"), "smart.overheated"},
    {ATTRIBUTE(190, "Airflow_Temperature_Cel", "35", ""), ""},
    {ATA_LOG(ENTRY(1, 0) "," ENTRY(2, 121)), "smart.self_test_failed"},
    {ATA_LOG(ENTRY(2, 48)), "smart.self_test_failed"},
    {ATA_LOG(ENTRY(2, 249) "," ENTRY(2, 121)), "smart.self_test_failed"},
    {ATA_LOG(ENTRY(130, 0) "," ENTRY(2, 121)), ""},
    {ATA_LOG(ENTRY(2, 39)), ""},
    {PASSED "'ata_smart_error_log': {'summary': {'count': 2}}", "smart.logged_errors"},
    {PASSED "'ata_smart_error_log': {'summary': {'count': 0}}", ""},
    {LINK(30), "smart.slow_link"},
    {LINK(60), ""},
    {PASSED "'scsi_grown_defect_list': 1", "smart.reallocated"},
    {PASSED "'scsi_pending_defects': {'count': 1}", "smart.pending"},
    {PASSED "'scsi_error_counter_log': {'verify': {'total_uncorrected_errors': 1}}",
     "smart.uncorrectable"},
    {PASSED "'scsi_error_counter_log': {'read': {'total_errors_corrected': 1000000000}}", ""},
    {PHY(4), ""},
    {"'smart_status': {'passed': false}, " NVME("'critical_warning': 4"), "smart.critical_warning"},
    {PASSED NVME("'media_errors': 340282366920938463463374607431768211455"), "smart.media_errors"},
    {PASSED NVME("'media_errors': 0, 'num_err_log_entries': 5000"), ""},
    {PASSED NVME("'warning_temp_time': 12"), "smart.overheated"},
    {PASSED "'nvme_self_test_log': {'table': [{'self_test_code': {'value': 1}, "
            "'self_test_result': {'value': 7}}]}",
     "smart.self_test_failed"},
    {PASSED "'model_name': '\xff\xfe', 'ata_smart_attributes': {'table': [7, null, {}]}", ""},
};

TEST(each_rule_fires_once_and_spares_its_near_miss)
{
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        json_t *history = json_object();
        const char *code = code_of(rules[i].members, history);
        if (!text_equal(code, rules[i].code)) {
            fail_msg("%s gave \"%s\"", rules[i].members, code);
        }
        assert_string_equal(code_of(rules[i].members, history), "");
        json_decref(history);
    }
}

TEST(link_errors_fail_only_when_they_grow)
{
    json_t *history = json_object();
    assert_string_equal(code_of(PHY(4), history), "");
    assert_string_equal(code_of(PHY(0), history), "");
    assert_string_equal(code_of(PHY(1), history), "smart.link_errors");
    assert_string_equal(code_of(ATTRIBUTE(199, "CRC_Error_Count", "0", ""), history), "");
    assert_string_equal(code_of(ATTRIBUTE(199, "CRC_Error_Count", "1", ""), history),
                        "smart.link_errors");
    json_decref(history);
}

TEST(a_missing_verdict_is_explained)
{
    assert_int_equal(decode("").access, SMART_NO_DATA);
    assert_int_equal(decode(MESSAGE("open failed: Permission denied")).access, SMART_DENIED);
    assert_int_equal(decode(MESSAGE("Device is in STANDBY mode, exit(2)")).access, SMART_ASLEEP);
    assert_contains(decode(MESSAGE("Unknown USB bridge [0x1:0x2]")).problem, "'type'");
    assert_int_equal(decode("'smart_support': {'available': false}").access, SMART_UNSUPPORTED);
    assert_int_equal(
        decode("'smart_support': {'available': false}, 'scsi_grown_defect_list': 7").access,
        SMART_NO_DATA);
    assert_int_equal(decode("'smart_support': {'enabled': false}").access, SMART_DISABLED);
    assert_int_equal(
        decode("'device': {'protocol': 'ATA'}, 'smart_support': {'available': false}").access,
        SMART_NO_DATA);
}

TEST(a_status_alone_is_blind_to_defects)
{
    json_t *history = json_object();
    struct smart_judgement judgement;
    struct smart_health health = decode(PHY(0));
    smart_judge(&health, history, &judgement);
    assert_true(judgement.blind_to_defects);
    health = decode(PASSED "'scsi_grown_defect_list': 0");
    smart_judge(&health, history, &judgement);
    assert_false(judgement.blind_to_defects);
    json_decref(history);
}

TEST(what_is_not_a_json_object_is_an_error)
{
    const char *const outputs[] = {"", "[]", "Smartctl: Exception", "{\"smart_status\": {"};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        struct smart_health health;
        struct error error = {0};
        assert_false(smart_decode(outputs[i], strlen(outputs[i]), &health, &error));
        assert_contains(error.message, "not a JSON object");
    }
}

static void judge_capture(const char *name, const char *label)
{
    struct buffer capture = {0};
    struct error error = {0};
    struct smart_health health;
    struct smart_judgement judgement;
    assert_true(file_read(phrase_printf(CORPUS "%s", name).text, MIB, &capture, &error));
    assert_true(smart_decode(capture.data, capture.length, &health, &error));
    json_t *history = json_object();
    smart_judge(&health, history, &judgement);
    const char *verdict = health.access == SMART_READABLE ? "pass" : "unreadable";
    for (size_t i = 0; i < judgement.count; i++) {
        if (smart_findings.types[judgement.problems[i].code].severity == SEVERITY_FAIL) {
            verdict = "fail";
        }
    }
    bool remarked = judgement.count > 0 || judgement.blind_to_defects;
    if (text_equal(label, "unclear") ? !remarked : !text_equal(verdict, label)) {
        fail_msg("%s is labelled %s, but judged %s", name, label, verdict);
    }
    json_decref(history);
    buffer_free(&capture);
}

TEST(real_captures_get_their_labels)
{
    if (access(CORPUS, R_OK) != 0) {
        skip();
    }
    struct buffer table = {0};
    struct error error = {0};
    assert_true(file_read_text(CORPUS "EXPECTED.tsv", MIB, &table, &error));
    size_t judged = 0;
    for (char *lines = table.data; lines != NULL;) {
        char *fields = strsep(&lines, "\n");
        const char *name = strsep(&fields, "\t");
        if (text_ends_with(name, ".json") && strsep(&fields, "\t") != NULL) {
            judge_capture(name, strsep(&fields, "\t"));
            judged++;
        }
    }
    assert_true(judged > 0);
    buffer_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_fires_once_and_spares_its_near_miss),
        cmocka_unit_test(link_errors_fail_only_when_they_grow),
        cmocka_unit_test(a_missing_verdict_is_explained),
        cmocka_unit_test(a_status_alone_is_blind_to_defects),
        cmocka_unit_test(what_is_not_a_json_object_is_an_error),
        cmocka_unit_test(real_captures_get_their_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
