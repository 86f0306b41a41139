# `make demo` and `make test` install whatever they lack.

export ORT_DISABLE_TELEMETRY := 1
BIN := .venv/bin

.PHONY: demo test lint bench install deb release test-setup

demo: release
	target/release/attune demo

install:
	deploy/setup.sh
	cargo install --locked --path runtime

deb: release
	deploy/package/build.sh target/release/attune target

release:
	deploy/setup.sh
	cargo build --locked --release

test: lint
	cargo build --locked --workspace --all-targets
	target/debug/attune models fetch
	cargo test --locked --workspace -- $(if $(wildcard ../shared/data),--include-ignored)
	$(BIN)/pytest --numprocesses 3

lint: test-setup
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/src/*.rs fuzz/targets/*.rs
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	tsc --project runtime/src/console

bench: release test-setup
	ATTUNE_PROGRAM=$(CURDIR)/target/release/attune $(BIN)/python -m tests.bench

test-setup:
	deploy/setup.sh test
	@$(MAKE) --no-print-directory --silent .venv/installed

# MediaPipe is the reference and the benchmark's peer. It goes in without its dependencies, most
# of which (JAX above all) its face and pose solutions never import.
.venv/installed: tests/requirements.txt
	python3 -m venv .venv
	$(BIN)/pip install --quiet --requirement $<
	$(BIN)/pip install --quiet --no-deps mediapipe==0.10.14
	touch $@
