"""What `--keep` needs of the catalog."""

import json
import os
import subprocess

from cloud import tables
from cloud.bed import faults
from harness import cli


def test_keep_works_on_s3_server_without_glue(account, raw, clean):
    locations = []
    for seed in range(2):
        tables.put(account, f"{raw}/0.parquet", tables.rows(100, seed))
        # This process's own endpoint is SeaweedFS, and not the gateway.
        command = [cli.BINARY, "run", raw, clean, *tables.FLAGS, "--keep=1", "--json"]
        locations.append(json.loads(subprocess.check_output(command, env=os.environ))["location"])

    assert account.s3.keys(locations[0]) == []
    assert tables.read(account, locations[1]) == tables.survivors(tables.rows(100, 1))


def test_keep_fails_before_any_write_if_catalog_is_denied(account, lakededup, small, clean):
    with account.faults(faults.Deny(lambda call: call.service == "glue")):
        message = lakededup.failure("run", small.source, clean, *small.flags, "--keep=1")

    assert "--keep must read the Glue catalog" in message
    assert account.s3.keys(clean) == []


def test_partition_of_table_elsewhere_protects_run(account, lakededup, name, raw, clean):
    def run_with_rows(seed):
        tables.put(account, f"{raw}/0.parquet", tables.rows(100, seed))
        return lakededup.json("run", raw, clean, *tables.FLAGS, "--keep=1")["location"]

    referenced = run_with_rows(0)
    month = [{"Name": "month", "Type": "int"}]
    tables.create(account, f"reports.{name}", "s3://lake/reports/history", PartitionKeys=month)
    tables.add_partition(account, f"reports.{name}", "1", referenced)
    unreferenced = run_with_rows(1)
    run_with_rows(2)

    assert tables.read(account, referenced) == tables.survivors(tables.rows(100))
    assert account.s3.keys(unreferenced) == []
