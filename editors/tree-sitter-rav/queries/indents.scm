[(block) (list) (tuple) (call) (names)] @indent
["}" "]" ")"] @outdent
