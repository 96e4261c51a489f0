"""Runs jupyter_kernel_test on a kernelspec, and prints how each of its tests ended."""

import json
import sys
import unittest

from jupyter_kernel_test import KernelTests

PYTHON = {
    "language_name": "python",
    "file_extension": ".py",
    "code_hello_world": "print('hello, world')",
    "code_stderr": "import sys; print('low', file=sys.stderr)",
    "completion_samples": [{"text": "zi", "matches": {"zip"}}],
    "complete_code_samples": ["1", "def f(x):\n  return x\n\n\n"],
    "incomplete_code_samples": ['print("""a', "def f(x):\n  x"],
    "invalid_code_samples": ["import = 7q"],
    "code_page_something": "zip?",
    "code_generate_error": "raise ValueError(1)",
    "code_execute_result": [{"code": "6*7", "result": "42"}, {"code": "[1]*2", "result": "[1, 1]"}],
    "code_display_data": [
        {"code": "display({'text/html': '<b>a</b>'}, raw=True)", "mime": "text/html"}
    ],
    "code_history_pattern": "6?7",
    "supported_history_operations": ("tail", "range", "search"),
    "code_inspect_sample": "zip",
    "code_clear_output": "from IPython.display import clear_output; clear_output()",
}
R = {
    "language_name": "R",
    "file_extension": ".r",
    "code_hello_world": "print('hello, world')",
    "code_stderr": "message('low')",
    "completion_samples": [{"text": "zi", "matches": {"zip"}}],
    "complete_code_samples": ["1", "f <- function(x) {\n  x\n}"],
    "incomplete_code_samples": ["f <- function(x) {", "print(1"],
    "invalid_code_samples": ["1 +* 2"],
    "code_page_something": "?zip",
    "code_generate_error": "stop('boom')",
    "code_execute_result": [{"code": "6*7", "result": "[1] 42"}],
    "code_display_data": [{"code": "plot(1)", "mime": "image/png"}],
    "code_inspect_sample": "zip",
    "code_clear_output": "IRdisplay::clear_output()",
}

name, language = sys.argv[1:]
samples = {"kernel_name": name, **(R if language == "r" else PYTHON)}
tests = list(unittest.defaultTestLoader.loadTestsFromTestCase(type("Of", (KernelTests,), samples)))
ends = {test._testMethodName: "passed" for test in tests}
result = unittest.TestResult()
unittest.TestSuite(tests).run(result)
for test, why in result.skipped + result.failures + result.errors:
    ends[getattr(getattr(test, "test_case", test), "_testMethodName", "start")] = why
print(json.dumps(ends))
