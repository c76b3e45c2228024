"""Corpora and intermediates on a local S3 server."""

import shutil
from pathlib import Path

import fsspec
import pytest
from support import graphtext, stages

from graphtext.core import remote
from graphtext.core.errors import GraphtextError


@pytest.fixture
def s3(monkeypatch):
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name, value in {
        "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    fsspec.get_filesystem_class("s3").clear_instance_cache()
    store = fsspec.filesystem("s3")
    store.mkdir("bucket")
    yield store
    store.invalidate_cache()
    store.rm("bucket", recursive=True)
    server.stop()


def test_a_run_reads_and_keeps_everything_remotely(kedro, project, catalog, s3):
    s3.put_file("tickets.csv", "bucket/tickets.csv")
    Path("conf/local/credentials.yml").write_text("intermediates: {key: mine, secret: hidden}")
    given = "corpus=s3://bucket/tickets.csv,intermediates=s3://bucket/kept"
    output = kedro("run", "--params", given)
    assert "Model:  s3://bucket/kept/08_reporting/model/" in output
    assert not [*project.glob("data/0*"), *project.rglob("s3:*")]
    assert catalog().load("model").predict(["My parcel is late"]) == ["delivery"]

    shutil.rmtree(project / "data/runs")
    s3.invalidate_cache()
    (manifest,) = s3.glob("bucket/kept/04_feature/sequential_graph/*/manifest.json")
    s3.rm(manifest)  # as an upload that was cut off leaves it
    command = (
        "train",
        "--model=tensorgcn",
        "s3://bucket/tickets.csv",
        "--out",
        "out",
        "--params",
        given,
    )
    assert stages(graphtext(*command).output)[0] == {"build_sequential_graph"}
    files = "predict.input=s3://bucket/tickets.csv,predict.output=s3://bucket/labelled.csv"
    kedro("run", "--pipelines=predict", "--params", f"{given},{files}")
    s3.invalidate_cache()
    assert len(s3.cat("bucket/labelled.csv").splitlines()) == 151
    missing = graphtext(
        "train", "--model=tensorgcn", "s3://bucket/none.csv", "--out", "out", succeeds=False
    ).output
    assert "s3://bucket/none.csv cannot be reached" in missing


def test_one_entry_may_be_remote(kedro, catalog, s3):
    entry = "{type: graphtext.platform.datasets.TableDataset, filepath: 's3://bucket/texts'}"
    Path("conf/local/catalog.yml").write_text(f"texts: {entry}")
    kedro("run", "--to-nodes", "preprocess")
    assert len(s3.glob("bucket/texts/*/texts/table.parquet")) == 1
    assert len(catalog().load("texts")) == 150


def test_a_remote_folder_is_copied_whole_and_within_the_limit(s3, monkeypatch):
    s3.pipe({"bucket/mail/spam/1.txt": b"buy", "bucket/mail/ham/2.txt": b"hello"})
    with remote.local_copy("s3://bucket/mail/") as folder:
        assert (folder.name, (folder / "ham/2.txt").read_text("utf-8")) == ("mail", "hello")
    monkeypatch.setattr(remote, "MAX_BYTES", 7)
    with (
        pytest.raises(GraphtextError, match="over the limit"),
        remote.local_copy("s3://bucket/mail"),
    ):
        pass


def test_secrets_in_an_address_are_left_out():
    assert remote.redacted("sftp://me:word@host/a.csv?token=1") == "sftp://host/a.csv"
    assert remote.redacted("why?.csv") == "why?.csv"
