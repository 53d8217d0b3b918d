"""OpenSearch itself says what each text means in each format."""

import itertools

import pyarrow.parquet as pq

from search import exports
from search.exports import properties

NAMED = """
    date_optional_time basic_week_date basic_week_date_time basic_week_date_time_no_millis date date_hour
    date_hour_minute date_hour_minute_second date_hour_minute_second_fraction date_hour_minute_second_millis
    date_time date_time_no_millis hour hour_minute hour_minute_second hour_minute_second_fraction
    hour_minute_second_millis ordinal_date ordinal_date_time ordinal_date_time_no_millis time time_no_millis
    t_time t_time_no_millis week_date week_date_time week_date_time_no_millis weekyear weekyear_week
    weekyear_week_day year year_month year_month_day
"""
ONLY_ONE_WAY = """
    basic_date basic_date_time basic_date_time_no_millis basic_ordinal_date basic_ordinal_date_time
    basic_ordinal_date_time_no_millis basic_time basic_time_no_millis basic_t_time basic_t_time_no_millis
    strict_date_optional_time_nanos iso8601 rfc3339_lenient epoch_millis epoch_second epoch_micros
    strict_date_optional_time||epoch_millis date_optional_time||epoch_millis date_optional_time||epoch_second
    basic_date||epoch_millis yyyyMMdd||epoch_second year||epoch_millis date||epoch_millis
"""
PATTERNS = [
    *(
        "yyyy-MM-dd HH:mm:ss",
        "yyyy/MM/dd HH:mm:ss||yyyy/MM/dd||epoch_millis",
        "dd/MM/yyyy||MM/dd/yyyy",
        "M/d/yy",
    ),
    *("yyyyMMddHHmmss", "yyyyMMddHHmmssSSS", "yyyy-MM-dd'T'HH:mm:ss.SSSZ", "uuuu-MM-dd'T'HH:mm:ss[.SSS]XXX"),
    *("dd/MMM/yyyy:HH:mm:ss Z", "EEE, dd MMM yyyy HH:mm:ss z", "MMM d, yyyy h:mm a", "yyyy-MM-dd kk:mm"),
    *(
        "yyyy-MM-dd HH:mm:ss VV",
        "yyyy-MM",
        "yyyy-MM-dd[ HH:mm[:ss]]",
        "yyyy-MM-dd HH:mm:ss.SSSSSS",
        "HH'h'mm",
        "yyyy-MM-ddXXX",
    ),
]
FORMATS = [*NAMED.split(), *(f"strict_{name}" for name in NAMED.split()), *ONLY_ONE_WAY.split(), *PATTERNS]

DAYS = [
    "2024-02-29",
    "1969-12-31",
    "2024-2-9",
    "20240229",
    "2024-060",
    "2024060",
    "2020-W53-7",
    "2020W537",
    "",
]
TIMES = ["23", "23:59", "23:59:58", "3:5:8", "23:59:58.5", "23:59:58,123456789", "235958", "235958.123"]
ZONES = ["", "Z", "+01:30", "-0800", "+01"]
ODD_ONES = """
    2024 24 0 -1 12345 123456 123456789 1709251198 1709251198123 1709251198.5 -1500 2024-02 2024-W09
    2023-02-29 2024-13-01 2024-02-29T24:00:00Z 2024-02-29T 0001-01-01 9999-12-31 2024-02-29+01:00
    2024-07-01T12:00:00Europe/Oslo 2024-07-01T12:00:00UTC 2024/02/29 03/04/2024 04/13/2024 3/4/24 23h59
    20240229235958 20240229235958123 2024-02-29T23:59:58.123+0100 2024-02-29T23:59:58.123-01:00
"""
CLOCK_CHANGES = ["03-31 02:30:00", "10-27 02:30:00", "03-10 02:30:00", "11-03 01:30:00"]
TEXTS = [
    *DAYS[:-1],
    *(f"{day}T{time}{zone}" for day, time, zone in itertools.product(DAYS, TIMES, ZONES)),
    *(time + zone for time, zone in itertools.product(TIMES, ZONES)),
    *ODD_ONES.split(),
    *("2024-02-29 23:59:58", "2024/02/29 23:59:58", "29/Feb/2024:23:59:58 +0100", "2024-02-29 24:00"),
    *("Thu, 29 Feb 2024 23:59:58 GMT", "Feb 9, 2024 12:05 AM", "Feb 9, 2024 1:05 PM"),
    "2024-02-29 23:59:58.123456",
    *(f"2024-{moment} {zone}" for moment in CLOCK_CHANGES for zone in ("Europe/Oslo", "America/New_York")),
]


def is_nonsense(text, millis):
    """These are extras: impossible days that some formats roll over, and years that no reader counts to."""
    return text in ("2023-02-29", "2024-13-01", "24") or abs(millis) > 2**63 // 1000


def test_dates_are_read_as_the_index_reads_them(opensearch, index, dest):
    fields = {
        f"f{n}": {"type": "date", "format": name, "ignore_malformed": True} for n, name in enumerate(FORMATS)
    }
    opensearch.create(index, properties(**fields), max_docvalue_fields_search=len(fields))
    opensearch.add(index, ((text, dict.fromkeys(fields, text)) for text in set(TEXTS)))
    wanted = [{"field": field, "format": "epoch_millis"} for field in fields]
    reply = opensearch.call(
        "POST", f"/{index}/_search", {"size": len(TEXTS), "docvalue_fields": wanted, "_source": False}
    )
    indexed = {
        (hit["_id"], field): int(values[0])
        for hit in reply["hits"]["hits"]
        for field, values in hit.get("fields", {}).items()
    }
    assert {field for _, field in indexed} == set(fields)

    exports.run(f"{opensearch.url}/{index}", dest)
    rows = {
        row["_id"]: row
        for row in exports.query(dest, r"SELECT _id, epoch_us(COLUMNS('f\d+')) FROM t").to_pylist()
    }
    for row in rows.values():  # the index floors to milliseconds, whereas DuckDB's epoch_ms truncates
        row.update({field: row[field] // 1000 for field in fields if row[field] is not None})
    wrong = [
        (fields[field]["format"], text, rows[text][field], millis)
        for (text, field), millis in indexed.items()
        if rows[text][field] != millis and not (rows[text][field] is None and is_nonsense(text, millis))
    ]
    assert not wrong, "\n".join(map(str, wrong))


def test_nanoseconds_stay(opensearch, index, dest):
    opensearch.create(index, properties(at="date_nanos"))
    opensearch.add(index, [(1, {"at": "2024-02-29T23:59:58.123456789Z"})])
    exports.run(f"{opensearch.url}/{index}", dest)
    assert pq.read_table(dest)["at"].cast("int64").to_pylist() == [1709251198123456789]


def test_formats_that_mislead_give_text(opensearch, index, dest):
    formats = {"week": "YYYY-MM-dd", "clock": "yyyy-MM-dd hh:mm"}
    opensearch.create(
        index, properties(**{name: {"type": "date", "format": f} for name, f in formats.items()})
    )
    document = {"week": "2024-02-29", "clock": "2024-02-29 11:30"}
    opensearch.add(index, [(1, document)])
    exports.run(f"{opensearch.url}/{index}", dest)
    assert exports.rows(dest) == {"1": document}
