// The grammar for editors. The compiler's is grammar/rav.pest, and a test checks that the two agree.
// Line breaks are white space here, so this one also takes entries that lack a separator.

const PRECEDENCE = { or: 1, and: 2, not: 3, compare: 4, sum: 5, product: 6, sign: 7, power: 8, index: 9 };

const listOf = (element) => optional(seq(element, repeat(seq(",", element)), optional(",")));

module.exports = grammar({
  name: "rav",
  word: ($) => $.identifier,
  extras: ($) => [/[\s\p{Zs}\uFEFF]/u, $.comment],
  externals: ($) => [$._call_bracket],
  supertypes: ($) => [$._expression],
  conflicts: ($) => [
    [$._name, $.binding],
    [$.names, $._expression],
    [$.key, $._expression],
  ],

  rules: {
    file: ($) => repeat($._item),

    _item: ($) =>
      choice(
        $.const_item,
        $.fn_item,
        $.use_item,
        $.state_item,
        $.sensor_item,
        $.input_item,
        $.disturbance_item,
        $.dynamics_item,
        $.partition_item,
        $.obstacle_item,
        $.goal_item,
        $.network_item,
        $.claim_item,
        $.block_item,
      ),

    const_item: ($) => seq("const", field("name", $.identifier), "=", $._expression),
    fn_item: ($) => seq("fn", field("name", $.identifier), field("parameters", $.names), "=", $._expression),
    use_item: ($) => seq("use", choice($.string, $.path)),
    state_item: ($) =>
      seq("state", field("name", $.identifier), "in", $.list, optional(choice("periodic", "saturating"))),
    sensor_item: ($) => seq("sensor", $.identifier, "+-", $._expression),
    input_item: ($) => seq("input", field("name", $.identifier), "in", choice($.list, $.block)),
    disturbance_item: ($) => seq("disturbance", field("name", $.identifier), "in", $.list),
    dynamics_item: ($) =>
      seq("dynamics", optional(seq("every", $._expression, optional(seq("by", $._expression)))), $.block),
    partition_item: ($) => seq("partition", field("kind", $.identifier), $.block),
    obstacle_item: ($) =>
      seq("obstacle", field("name", $.identifier), optional(seq("for", $._pattern, "in", $._expression)), $.block),
    goal_item: ($) => seq("goal", field("name", $.identifier), optional(seq("within", $._expression)), $.block),
    network_item: ($) => seq("network", field("name", $.identifier), "=", $.string),
    claim_item: ($) => seq(choice("lyapunov", "stability"), field("name", $.identifier), $.block),
    block_item: ($) => seq(choice("start", "fallback", "architecture", "training", "policy"), $.block),

    path: ($) => seq($.identifier, repeat1(seq("::", $.identifier))),
    names: ($) => seq("(", listOf($._name), ")"),
    _pattern: ($) => choice($._name, $.names),
    // Keywords are contextual, and these may stand where a name can.
    _name: ($) => choice($.identifier, alias(choice("let", "next", "der", "cuts", "at"), $.identifier)),

    block: ($) => seq("{", repeat(choice($.binding, $.assignment, $.field, $._expression, ",")), "}"),
    binding: ($) => prec.dynamic(2, prec.right(seq(choice("let", "next", "der"), $._pattern, "=", $._expression))),
    assignment: ($) => prec.right(seq($._pattern, "=", $._expression)),
    field: ($) => prec.right(seq($.key, ":", choice($.cuts, $.around, $._expression))),
    key: ($) => prec.dynamic(1, seq($._name, optional(seq($._name, optional(seq(".", $._name)))))),
    cuts: ($) => prec(1, seq("cuts", $.list)),
    around: ($) => prec.right(1, seq("at", $.list, "+-", $._expression)),

    _expression: ($) =>
      choice($.number, $.string, $._name, $.call, $.tuple, $.list, $.index, $.unary, $.binary, $.conditional),

    // A bracket on the next line starts a new entry, not a call.
    call: ($) => seq(field("function", $.identifier), alias($._call_bracket, "("), listOf($._expression), ")"),
    tuple: ($) => seq("(", listOf($._expression), ")"),
    list: ($) => seq("[", listOf($._expression), "]"),
    index: ($) => prec(PRECEDENCE.index, seq($._expression, token.immediate(prec(1, /\.[0-9]+/)))),
    unary: ($) =>
      choice(
        prec(PRECEDENCE.sign, seq(choice("-", "+"), $._expression)),
        prec(PRECEDENCE.not, seq("not", $._expression)),
      ),
    binary: ($) => {
      const joined = (...operators) => seq($._expression, choice(...operators), $._expression);
      return choice(
        prec.left(PRECEDENCE.or, seq($._expression, "or", $._expression)),
        prec.left(PRECEDENCE.and, seq($._expression, "and", $._expression)),
        prec.left(PRECEDENCE.compare, joined("<", "<=", ">", ">=", "==", "in")),
        prec.left(PRECEDENCE.sum, joined("+", "-")),
        prec.left(PRECEDENCE.product, joined("*", "/")),
        prec.right(PRECEDENCE.power, seq($._expression, "^", $._expression)),
      );
    },
    conditional: ($) => prec.right(seq("if", $._expression, "then", $._expression, "else", $._expression)),

    identifier: () => /[_\p{XID_Start}]\p{XID_Continue}*/u,
    number: () => /([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?/,
    string: () => /"[^"\r\n]*"/,
    comment: () => /\/\/[^\r\n]*/,
  },
});
