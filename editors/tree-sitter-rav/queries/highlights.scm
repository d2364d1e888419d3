; A later pattern wins. Where Neovim and Helix name a capture differently, both names are given.

(identifier) @variable

((identifier) @constant.builtin
  (#any-of? @constant.builtin "pi" "deg"))

(const_item name: (identifier) @constant)
(fn_item name: (identifier) @function)
(fn_item parameters: (names (identifier) @variable.parameter))
(network_item name: (identifier) @function)
(call function: (identifier) @function)
(path (identifier) @namespace @module)
(path (identifier) @function .)

(obstacle_item name: (identifier) @type)
(goal_item name: (identifier) @type)
(claim_item name: (identifier) @type)
(partition_item kind: (identifier) @keyword)
(key . (identifier) @variable.other.member @property)

(number) @constant.numeric @number
(string) @string
(comment) @comment

[
  "const" "fn" "use" "state" "sensor" "input" "disturbance" "dynamics" "partition" "obstacle" "goal" "network"
  "lyapunov" "stability" "start" "fallback" "architecture" "training" "policy"
  "periodic" "saturating" "every" "by" "for" "within" "let" "next" "der" "cuts" "at" "if" "then" "else"
] @keyword

["and" "or" "not" "in"] @keyword.operator
["+" "-" "*" "/" "^" "<" "<=" ">" ">=" "==" "=" "+-"] @operator
["(" ")" "[" "]" "{" "}"] @punctuation.bracket
["," ":" "::" "."] @punctuation.delimiter
