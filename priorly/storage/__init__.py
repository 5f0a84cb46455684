"""The saved file: one .npz with a versioned header, and no pickle."""

from priorly.storage.indexes import PANDAS_FORMS
from priorly.storage.values import VALUE_FORMS

# pandas' first, since a Timestamp is also a datetime.
PLAIN_FORMS = PANDAS_FORMS | VALUE_FORMS
