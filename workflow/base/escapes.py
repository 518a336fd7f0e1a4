"""For `str.translate`: users' text must not steer a terminal. Tab and newline are left alone."""

_CONTROLS = [*range(0x20), *range(0x7F, 0xA0)]
# These reorder or break the text around them.
_LAYOUT_MARKS = [*range(0x2028, 0x202F), *range(0x2066, 0x206A)]

ESCAPES = {code: f"\\x{code:02x}" for code in _CONTROLS if chr(code) not in "\n\t"}
ESCAPES |= {code: f"\\u{code:04x}" for code in _LAYOUT_MARKS}
# This is how Python holds a byte that is not UTF-8.
ESCAPES |= {0xDC00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)}
