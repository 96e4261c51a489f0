"""Reports on the interpreter that runs it. Old Pythons must parse this, to be told they are old."""

import importlib.util
import json
import site
import sys

package_folders = [*site.getsitepackages(), site.getusersitepackages()]
facts = {
    "executable": sys.executable,
    "version": ".".join(map(str, sys.version_info[:3])),
    "is_modern": sys.version_info >= (3, 10),
    "has_ipykernel": importlib.util.find_spec("ipykernel") is not None,
    "folders": [folder for folder in (sys.prefix, sys.base_prefix, *sys.path) if folder],
    "package_folders": [folder for folder in sys.path if folder in package_folders],
}
print("\nlabhost-probe " + json.dumps(facts))
