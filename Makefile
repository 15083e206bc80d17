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
	$(BIN)/audit init demo/payments --example --kind payments
	$(BIN)/audit init demo/log --example --kind log
	$(BIN)/audit init demo/recommender --example --kind recommender
	$(BIN)/audit init demo/pricing --example --kind pricing
	$(BIN)/audit init demo/fraud --example --kind fraud
	$(BIN)/audit run demo/fraud/spec.yaml --trust-code
	$(BIN)/audit run demo/pricing/spec.yaml
	$(BIN)/audit run demo/payments/spec.yaml
	$(BIN)/audit run demo/recommender/spec.yaml
	$(BIN)/audit run demo/log/spec.yaml
	$(BIN)/audit run sample_audits/cora.yaml
	cp demo/spec-audit/report.pdf sample_audits/example.pdf
	cp demo/payments/spec-audit/report.pdf sample_audits/payments.pdf
	cp demo/fraud/spec-audit/report.pdf sample_audits/fraud.pdf
	cp demo/pricing/spec-audit/report.pdf sample_audits/pricing.pdf
	cp demo/log/spec-audit/report.pdf sample_audits/log.pdf
	cp demo/recommender/spec-audit/report.pdf sample_audits/recommender.pdf
	cp sample_audits/cora-audit/report.pdf sample_audits/cora.pdf
	pdftoppm -png -r 80 -singlefile sample_audits/example.pdf docs/page-1

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) $$(grep '^torch==' constraints.txt)
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev,ray]'
	touch $@
