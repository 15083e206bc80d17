PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo quick test check lock samples

demo: .venv/installed
	$(BIN)/audit init demo --example
	$(BIN)/audit run demo/spec.yaml

test: .venv/installed-dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadgroup

quick: .venv/installed-dev
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadgroup --quick --hypothesis-profile quick

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pins every package that is installed. torch's build, such as +cpu, is left to the machine.
lock: .venv/installed-dev
	echo '# Every package that the tests ran on, from `make lock`. pyproject.toml has the supported ranges.' > constraints.txt
	$(BIN)/pip freeze --all --exclude-editable --exclude pip | sed 's/+.*//' >> constraints.txt

# Cora is downloaded into the cache folder unless it is already there.
samples: demo
	cp demo/spec-audit/report.pdf sample_audits/example.pdf
	set -e; for kind in fraud log pricing recommender; do \
	  $(BIN)/audit init demo/$$kind --example --kind $$kind; \
	  $(BIN)/audit run demo/$$kind/spec.yaml --trust-code; \
	  cp demo/$$kind/spec-audit/report.pdf sample_audits/$$kind.pdf; \
	done
	$(BIN)/python sample_audits/approved/prepare.py
	set -e; for spec in approved/approved approved/approved-in-part cora; do \
	  $(BIN)/audit run sample_audits/$$spec.yaml; \
	  cp sample_audits/$$spec-audit/report.pdf sample_audits/$${spec#*/}.pdf; \
	done
	$(BIN)/python sample_audits/own_model/train.py demo
	$(BIN)/audit run sample_audits/own_model/spec.yaml --trust-code
	cp sample_audits/own_model/spec-audit/report.pdf sample_audits/own-model.pdf
	pdftoppm -png -r 100 -singlefile sample_audits/example.pdf docs/page-1
	pdftoppm -png -r 100 -singlefile -f 5 sample_audits/example.pdf docs/links-page

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) $$(grep '^torch==' constraints.txt)
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev,ray]'
	touch $@
