// Finds the name of a definition or a call. Most grammars mark the way with fields; the others have rules here.
import type { Node } from 'web-tree-sitter';

/** The fields that lead from a definition or a call to its name, in any grammar. */
const NAME_FIELDS = [
  'name',
  'declarator',
  'left',
  'key',
  'function',
  'constructor',
  'macro',
  'method',
  'property',
  'attribute',
  'field',
  'type',
];
/** Nodes that hold their name without a field. */
const NAME_IS_LAST = /^(reference_declarator|parenthesized_declarator|qualified_name|variable_name|string)$/;
const NAME_IS_FIRST = /^(generic_\w+|const_element|object_creation_expression)$/;
const MAX_NAME_DEPTH = 12;
const NAME = /^[#@$]*([\p{L}_][\p{L}\p{N}_$]*)[?!]?$/u;

/** One step from a node towards its name. */
type Step = (node: Node) => Node | null;

interface NameRules {
  /** By node type. A step comes before the fields. */
  readonly steps: Readonly<Record<string, Step | undefined>>;
  /** By node type, the values that a node defines, where they are several or it looks like a call or an import. */
  readonly values?: Readonly<Record<string, ((node: Node) => Node[]) | undefined>>;
  /** Captures the name in a node's text. */
  readonly pattern?: RegExp;
}

const none: Step = () => null;
const first: Step = (node) => node.firstNamedChild;
const last: Step = (node) => node.lastNamedChild;
const field =
  (name: string): Step =>
  (node) =>
    node.childForFieldName(name);
const child =
  (...types: string[]): Step =>
  (node) =>
    node.namedChildren.find(({ type }) => types.includes(type)) ?? null;
const lastChild =
  (type: string): Step =>
  (node) =>
    node.namedChildren.findLast((each) => each.type === type) ?? null;
/** In `f(a) { … }` the outer call only adds a block to the inner one, which has the name. */
const callee: Step = ({ firstNamedChild }) => (firstNamedChild?.type === 'call_expression' ? null : firstNamedChild);
const beforeParameters: Step = (node) => child('formal_parameter_list')(node)?.previousNamedSibling ?? null;

const KOTLIN: NameRules = {
  steps: {
    class_declaration: child('type_identifier'),
    object_declaration: child('type_identifier'),
    companion_object: child('type_identifier'),
    type_alias: child('type_identifier'),
    function_declaration: child('simple_identifier'),
    property_declaration: child('variable_declaration'),
    variable_declaration: child('simple_identifier'),
    enum_entry: child('simple_identifier'),
    call_expression: callee,
    constructor_invocation: first,
    user_type: lastChild('type_identifier'),
    navigation_expression: last,
    navigation_suffix: last,
  },
  pattern: /^`?([\p{L}_][\p{L}\p{N}_]*)`?$/u,
};

const SWIFT: NameRules = {
  steps: {
    subscript_declaration: none,
    pattern: field('bound_identifier'),
    call_expression: callee,
    constructor_expression: field('constructed_type'),
    user_type: lastChild('type_identifier'),
    navigation_expression: field('suffix'),
    navigation_suffix: field('suffix'),
    // `.failure(error)`, and `!isEmpty(list)` or `a + f(b)`, which the grammar reads as a call of the whole.
    prefix_expression: last,
    additive_expression: last,
    multiplicative_expression: last,
  },
  values: { enum_entry: (node) => node.childrenForFieldName('name') },
  pattern: /^`?([\p{L}_][\p{L}\p{N}_]*)`?$/u,
};

const DART: NameRules = {
  steps: {
    constructor_signature: beforeParameters,
    constant_constructor_signature: beforeParameters,
    factory_constructor_signature: beforeParameters,
    redirecting_factory_constructor_signature: beforeParameters,
    class_definition: (node) => field('name')(node) ?? child('mixin_application_class')(node),
    mixin_application_class: child('identifier'),
    mixin_declaration: child('identifier'),
    type_alias: (node) => {
      const after = node.children.find(({ type }) => ['=', 'formal_parameter_list'].includes(type));
      const before = node.namedChildren.filter(({ endIndex }) => endIndex <= (after?.startIndex ?? 0));
      return before.findLast(({ type }) => type === 'type_identifier') ?? null;
    },
    static_final_declaration: first,
    initialized_identifier: first,
    // A call is no node: its arguments follow its name in a flat list.
    argument_part: (node) => (node.parent?.type === 'selector' ? node.parent : node).previousNamedSibling,
    selector: child('unconditional_assignable_selector', 'conditional_assignable_selector'),
    unconditional_assignable_selector: child('identifier'),
    conditional_assignable_selector: child('identifier'),
    cascade_selector: child('identifier'),
    new_expression: child('type_identifier'),
    const_object_expression: child('type_identifier'),
    constructor_invocation: child('type_identifier'),
  },
  pattern: /^([A-Za-z_$][\w$]*)$/,
};

const SCALA: NameRules = {
  steps: {
    val_definition: field('pattern'),
    var_definition: field('pattern'),
    instance_expression: first,
    stable_type_identifier: last,
    infix_expression: field('operator'),
  },
};

/** The words before `=>` in a list or a hash. The grammar nests the rest of a list in its last item. */
function perlKeys(given: Node | null): Node[] {
  const keys: Node[] = [];
  let list = given?.type === 'anonymous_hash_expression' ? given.firstNamedChild : given;
  for (; list?.type === 'list_expression'; list = list.lastNamedChild)
    for (const item of list.namedChildren) if (item.type === 'autoquoted_bareword') keys.push(item);
  return keys;
}

const PERL: NameRules = {
  steps: {
    variable_declaration: child('scalar', 'array', 'hash'),
    scalar: first,
    array: first,
    hash: first,
    glob: first,
    function: first,
  },
  values: {
    use_statement: (node) => (field('module')(node)?.text === 'constant' ? perlKeys(node.lastNamedChild) : []),
    // An attribute of Moose, Moo or Mojo.
    ambiguous_function_call_expression: (node) => {
      const given = field('function')(node)?.text === 'has' ? field('arguments')(node) : null;
      const name = given?.type === 'list_expression' ? given.firstNamedChild : given;
      return name ? [field('content')(name) ?? name] : [];
    },
  },
  pattern: /^(?:\w+::)*([A-Za-z_]\w*)$/,
};

const SHELL: NameRules = {
  steps: {
    command_name: first,
    // `LANG=C sort` sets nothing beyond its command.
    variable_assignment: (node) => (node.parent?.type === 'command' ? null : field('name')(node)),
  },
  pattern: /^([A-Za-z_][\w:.-]*)$/,
};

const RULES: Readonly<Record<string, NameRules | undefined>> = {
  kotlin: KOTLIN,
  swift: SWIFT,
  dart: DART,
  scala: SCALA,
  perl: PERL,
  bash: SHELL,
};

export function nameNode(node: Node, grammar: string): Node | null {
  const steps = RULES[grammar]?.steps;
  let current: Node | null = node;
  for (let depth = 0; current && current.namedChildCount > 0; depth += 1) {
    current = depth < MAX_NAME_DEPTH ? (steps?.[current.type] ?? towardsName)(current) : null;
  }
  return current;
}

/** Whether a function's node holds its name. Otherwise the way to a name would end at a parameter or a result's type. */
export function hasOwnName(node: Node, grammar: string): boolean {
  return !!RULES[grammar]?.steps[node.type] || ['name', 'declarator'].some((name) => node.childForFieldName(name));
}

/** The names of the values that a node defines, if its grammar has a rule for that. */
export function valueNames(node: Node, grammar: string): string[] {
  return RULES[grammar]?.values?.[node.type]?.(node).flatMap((name) => bareName(name, grammar)) ?? [];
}

/** A name without its sigils, quotes or package; none if the node is no name. */
export function bareName(node: Node | null, grammar: string): string[] {
  return (node && (RULES[grammar]?.pattern ?? NAME).exec(node.text)?.slice(1)) ?? [];
}

function towardsName(node: Node): Node | null {
  for (const name of NAME_FIELDS) {
    const next = node.childForFieldName(name);
    // The result of a call, called in turn, has no name.
    if (next) return name === 'function' && next.type === node.type ? null : next;
  }
  if (NAME_IS_LAST.test(node.type)) return node.lastNamedChild;
  return NAME_IS_FIRST.test(node.type) ? node.firstNamedChild : null;
}
