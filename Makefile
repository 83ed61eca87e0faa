# The front door to the build and the tests. `make help` lists the targets; CONTRIBUTING.md explains them.
# Each target installs what it needs into .deps first.

SHELL := bash
MAKEFLAGS += --no-print-directory
export PATH := $(CURDIR)/.deps/bin:$(PATH)

JOBS ?= $(shell nproc)
VARIANT ?= faults
PYTHON := PYTHONPATH=$(CURDIR)/tests .deps/python/bin/python
DEPS := scripts/deps.sh
BUILD := JOBS=$(JOBS) scripts/build.sh

.NOTPARALLEL:
.PHONY: release faults asan tsan unit fuzz e2e format format-all tidy lint clean help

release: ## The optimised program, build/lockstep (the default)
	@$(BUILD) release lockstep

faults asan tsan: ## build/VARIANT/lockstep, with fault points and that sanitizer
	@$(BUILD) $@ lockstep

unit: ## Unit tests under ASan and UBSan; T=test_json runs one
	@$(BUILD) asan $(or $(T),unit_programs)
	@JOBS=$(JOBS) scripts/unit.sh $(T)

fuzz: ## A short seeded run of each fuzzer; T=fuzz_json runs one, SECONDS_EACH=60 explores
	@$(BUILD) fuzz $(or $(T),fuzz_programs)
	@JOBS=$(JOBS) scripts/fuzz.sh $(T)

e2e: ## End-to-end tests of one VARIANT (default faults); ARGS go to pytest
	@$(BUILD) $(VARIANT) lockstep
	@$(DEPS) python
	$(PYTHON) -m pytest --variant $(VARIANT) $(ARGS)

format: ## Format the files that differ from the upstream branch
	@scripts/lint.sh format-changed

format-all: ## Format every file
	@scripts/lint.sh format

tidy: ## clang-tidy on FILES (files or folders), or on everything
	@JOBS=$(JOBS) scripts/lint.sh tidy $(FILES)

lint: ## Every linter, changing nothing
	@JOBS=$(JOBS) scripts/lint.sh check
	@JOBS=$(JOBS) scripts/lint.sh tidy

clean: ## Remove what was built; .deps stays
	rm -rf build

help:
	@awk -F ':.*## ' '/^[a-z].*## / { printf "  %-18s %s\n", $$1, $$2 }' Makefile
