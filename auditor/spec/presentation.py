"""The spec's keys for what the report states, and how it looks."""

from typing import Literal

from auditor.spec.keys import Date, Section, Text, key


class About(Section):
    model: Text | None = key(None, "The model's name and version.")
    owner: Text | None = key(None, "Who answers for the model.")
    purpose: Text | None = key(None, "What the model decides.")
    date: Date | None = key(None, "The report's date, as 2026-12-01. Default: today.")


class ReportSpec(Section):
    paper: Literal["A4", "Letter"] = key("A4", "The PDF's page size.")
    colour: str = key("#1F3A5F", "The accent colour, in quotes.", pattern="^#[0-9a-fA-F]{6}$")
    logo: Text | None = key(None, "A PNG, JPEG or SVG for page 1.")
    templates: Text | None = key(None, "A folder of templates that replace the built-in ones.")
    pseudonymise: bool = key(False, "Replace node ids in the report, results and evidence.")
