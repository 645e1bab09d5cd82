//! Expressions: variables, literals, operators and calls.

use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Const, Expr, UnaryOpKind};
use minijinja::value::ValueKind;

use super::arguments::Arguments;
use super::interpreter::{BYTES_PER_STEP, Interpreter};
use super::memory::Purpose;
use super::notes::{Binding, Course, Eval, Gap, Presence};
use super::python::{self, MAX_LENGTH};
use super::template::{Options, Template, is_template};
use super::{collections, strings};
use crate::facts;
use crate::syntax::{Data, Entry, Nesting, Span, Text, Unknown, Value};

/// A value that may be yet to be filled in, with the variable that it is a part of. So the rest of
/// that variable is never evaluated.
struct Reached(Binding, String);

impl Interpreter<'_> {
    /// A task's `when`, which is an expression without braces.
    pub fn holds(&mut self, condition: &Value) -> Result<bool, Gap> {
        let value = match condition.as_text() {
            Some(text) if !is_template(text) => {
                self.remembered(condition, Purpose::Condition, |this| {
                    this.template = Template::inline(text);
                    let source = this.template.source();
                    let expression = this.template.parse_expression(&source);
                    this.eval(&expression.ok_or_else(|| this.gap([], &condition.span))?)
                })?
            }
            _ => self.filled(condition, true)?,
        };
        // Up to 2.18 a string is taken for a further expression, and from 2.19 for an error.
        let is_word = python::word(&value).is_some_and(|word| !word.is_empty());
        python::truth(&value)
            .filter(|_| !is_word)
            .ok_or_else(|| self.gap([&value], &condition.span))
    }

    /// A variable's value.
    pub fn variable(&mut self, name: &str, location: &Span) -> Eval {
        let reached = self.lookup(name, location)?;
        self.finish(reached)
    }

    pub(super) fn test(&mut self, condition: &Expr) -> Result<bool, Gap> {
        let value = self.eval(condition)?;
        python::truth(&value).ok_or_else(|| self.gap([&value], &self.template.location(condition)))
    }

    /// Never [`Data::Unknown`], though a part of it may be.
    pub(super) fn eval(&mut self, expression: &Expr) -> Eval {
        let location = self.template.location(expression);
        let value = self.deeper(&location, |this| this.compute(expression, &location))?;
        self.charge(&value, &location)?;
        match value.data {
            Data::Unknown => Err(self.gap([&value], &location)),
            _ => Ok(value),
        }
    }

    /// As a part of something that is of use without it.
    pub(super) fn operand(&mut self, expression: &Expr) -> Value {
        let result = self.eval(expression);
        self.notes.settle(result, &self.template.location(expression))
    }

    fn compute(&mut self, expression: &Expr, location: &Span) -> Eval {
        let derived = |data| Ok(Value::derived(data, location));
        match expression {
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) => {
                let reached = self.reach(expression)?;
                let (Binding::Written(value) | Binding::Evaluated(value)) = &reached.0;
                self.notes.trail.read(&value.span, location);
                self.finish(reached)
            }
            Expr::Const(constant) => {
                let written = self.template.slice(constant.span());
                self.constant(constant, &written, location).ok_or_else(|| self.gap([], location))
            }
            Expr::List(list) => derived(self.list(&list.items)),
            Expr::Tuple(tuple) => derived(self.list(&tuple.items)),
            Expr::Map(map) => {
                let pairs = map.keys.iter().zip(&map.values);
                let entry = |(key, value)| {
                    Entry::new(python::text(&self.operand(key)), self.operand(value))
                };
                derived(Data::Map(pairs.map(entry).collect()))
            }
            Expr::UnaryOp(operation) => match operation.op {
                UnaryOpKind::Not => derived(Data::Bool(!self.test(&operation.expr)?)),
                UnaryOpKind::Neg => {
                    let (zero, value) = (derived(Data::Int(0))?, self.eval(&operation.expr)?);
                    self.operate(&BinOpKind::Sub, &zero, &value, location)
                }
            },
            Expr::BinOp(operation) => {
                self.binary(&operation.op, &operation.left, &operation.right, location)
            }
            Expr::Compare(chain) => {
                let mut left = &chain.expr;
                for link in &chain.ops {
                    let operator = comparison(&link.op).ok_or_else(|| self.gap([], location))?;
                    if self.binary(&operator, left, &link.expr, location)?.as_bool() != Some(true) {
                        return derived(Data::Bool(false));
                    }
                    left = &link.expr;
                }
                derived(Data::Bool(true))
            }
            Expr::IfExpr(choice) => {
                let holds = self.test(&choice.test_expr).map_err(|gap| gap.reason)?;
                match (holds, &choice.false_expr) {
                    (true, _) => self.eval(&choice.true_expr),
                    (false, Some(otherwise)) => self.eval(otherwise),
                    (false, None) => Ok(Value::string(Text::derived("", location))),
                }
            }
            Expr::Slice(slice) => {
                let (value, mut bounds) = (self.eval(&slice.expr)?, [None; 3]);
                for (bound, given) in
                    bounds.iter_mut().zip([&slice.start, &slice.stop, &slice.step])
                {
                    let Some(given) = given else { continue };
                    let index = python::integer(&self.eval(given)?);
                    *bound = Some(index.ok_or_else(|| self.gap([], location))?);
                }
                python::slice(&value, bounds).ok_or_else(|| self.gap([&value], location))
            }
            Expr::Filter(filter) => {
                let operand = filter.expr.as_ref().ok_or_else(|| self.gap([], location))?;
                let operand = self.eval(operand);
                let arguments = self.arguments(&filter.args, location)?;
                self.filter(filter.name, operand, &arguments)
            }
            Expr::Test(test) => {
                let operand = self.eval(&test.expr);
                let arguments = self.arguments(&test.args, location)?;
                derived(Data::Bool(self.predicate(test.name, operand, &arguments)?))
            }
            Expr::Call(call) => {
                let arguments = self.arguments(&call.args, location)?;
                match &call.expr {
                    Expr::Var(function) => self.call(function.id, &arguments),
                    Expr::GetAttr(method) => self.method(&method.expr, method.name, &arguments),
                    _ => Err(self.gap([], location)),
                }
            }
        }
    }

    fn list(&mut self, items: &[Expr]) -> Data {
        Data::List(items.iter().map(|item| self.operand(item)).collect())
    }

    fn constant(&self, constant: &Const, written: &Text, location: &Span) -> Option<Value> {
        let value = &constant.value;
        let data = match value.kind() {
            ValueKind::None => Data::Null,
            ValueKind::Bool => Data::Bool(value.is_true()),
            ValueKind::Number if value.is_integer() => Data::Int(value.as_i64()?.into()),
            ValueKind::Number => Data::Float(f64::try_from(value.clone()).ok()?),
            // Any other length is that of several strings side by side.
            ValueKind::String if value.as_str()?.len() + 2 == written.len() => {
                let content = written.slice(1..written.len() - 1).nested(Nesting::StandIn);
                Data::String(if self.template.is_file {
                    python::unescaped(&content)
                } else {
                    content
                })
            }
            _ => return None,
        };
        Some(Value::derived(data, location))
    }

    fn lookup(&mut self, name: &str, location: &Span) -> Result<Reached, Gap> {
        if let Some((_, local)) =
            self.changed.iter().chain(&self.locals).rfind(|(local, _)| local == name)
        {
            return Ok(Reached(Binding::Evaluated(local.clone()?), String::new()));
        }
        self.notes.version_tests += usize::from(facts::names_version(name));
        Ok(Reached(self.ask(name, location)?, name.into()))
    }

    fn reach(&mut self, expression: &Expr) -> Result<Reached, Gap> {
        let location = self.template.location(expression);
        let (whole, key) = match expression {
            Expr::Var(variable) => return self.lookup(variable.id, &location),
            Expr::GetAttr(member) => {
                (&member.expr, Value::string(Text::derived(member.name, &location)))
            }
            Expr::GetItem(member) => (&member.expr, self.operand(&member.subscript_expr)),
            _ => return Ok(Reached(Binding::Evaluated(self.eval(expression)?), String::new())),
        };
        if let Some(name) = python::word(&key) {
            if is_name(whole, "vars") || is_own_variables(whole) {
                return Ok(Reached(self.ask(name, &location)?, name.to_string()));
            }
            self.notes.version_tests += usize::from(facts::names_version(name));
        }
        // What is unknown may lack the key.
        let unseen = |gap: Gap| match gap.presence {
            Presence::Present => Gap { presence: Presence::Unseen, ..gap },
            _ => gap,
        };
        match self.deeper(&location, |this| this.reach(whole)).map_err(unseen)? {
            Reached(Binding::Written(whole), name)
                if whole.as_text().is_none()
                    && !whole.entries().iter().any(|entry| is_template(&entry.key)) =>
            {
                let member = self.member(&whole, &key, &location)?;
                Ok(Reached(Binding::Written(member), format!("{name}.{}", python::text(&key))))
            }
            reached => {
                let whole = self.finish(reached).map_err(unseen)?;
                Ok(Reached(
                    Binding::Evaluated(self.member(&whole, &key, &location)?),
                    String::new(),
                ))
            }
        }
    }

    fn finish(&mut self, Reached(binding, name): Reached) -> Eval {
        match binding {
            Binding::Evaluated(value) => Ok(value),
            Binding::Written(value) if self.pending.contains(&name) => {
                self.dead_ends += 1;
                Err(self.gap([], &value.span))
            }
            Binding::Written(value) => {
                // A definition sees nothing that a template has set.
                let locals = std::mem::take(&mut self.locals);
                self.pending.push(name);
                let result = self.filled_once(&value, true);
                self.pending.pop();
                self.locals = locals;
                result
            }
        }
    }

    pub(super) fn member(&self, whole: &Value, key: &Value, location: &Span) -> Eval {
        if whole.is_unknown() || key.is_unknown() {
            return Err(Gap { presence: Presence::Unseen, ..self.gap([key, whole], location) });
        }
        let is_open = python::is_open(whole);
        let found = match (&whole.data, python::integer(key)) {
            (Data::Map(_), _) => whole.get(&python::text(key)).cloned(),
            (Data::List(_) | Data::String(_), Some(index)) if !is_open => {
                let items = python::items(whole).unwrap_or_default();
                let index = usize::try_from(python::offset(index, items.len()));
                index.ok().and_then(|index| items.get(index).cloned())
            }
            _ => None,
        };
        found.ok_or_else(|| match is_open {
            true => Gap { presence: Presence::Unseen, ..self.gap([whole], location) },
            false => Gap { reason: Unknown::Input(location.clone()), presence: Presence::Absent },
        })
    }

    fn binary(&mut self, operator: &BinOpKind, left: &Expr, right: &Expr, location: &Span) -> Eval {
        if let BinOpKind::ScAnd | BinOpKind::ScOr = operator {
            let settles = Some(matches!(operator, BinOpKind::ScOr));
            let left = self.operand(left);
            return match python::truth(&left) {
                truth if truth == settles => Ok(left),
                Some(_) => self.eval(right),
                // Either side may settle a condition.
                None => {
                    let right = self.eval(right).ok().filter(|right| right.as_bool() == settles);
                    right.ok_or_else(|| self.gap([&left], location))
                }
            };
        }
        // This needs no host's name, so it does not set each host apart.
        if matches!(operator, BinOpKind::In)
            && is_name(left, "inventory_hostname")
            && let Some(group) = self.group_in(right)
        {
            let groups = self.variable("group_names", location)?;
            return match python::word(&group) {
                Some(name) if name == "all" => Ok(Value::derived(Data::Bool(true), location)),
                _ => self.operate(operator, &group, &groups, location),
            };
        }
        let is_literal = |side: &Expr| matches!(side, Expr::Const(_));
        let sides = [self.operand(left), self.operand(right)];
        // A result of one variable stands where that is written.
        let location = match (is_literal(left), is_literal(right)) {
            (false, true) if sides[0].span.is_users() => &sides[0].span,
            (true, false) if sides[1].span.is_users() => &sides[1].span,
            _ => location,
        };
        self.operate(operator, &sides[0], &sides[1], location)
    }

    pub(super) fn operate(
        &self,
        operator: &BinOpKind,
        left: &Value,
        right: &Value,
        location: &Span,
    ) -> Eval {
        let result = match (operator, left.as_text()) {
            (BinOpKind::Rem, Some(format)) if matches!(right.data, Data::List(_)) => {
                strings::formatted(format, right.items())
            }
            (BinOpKind::Rem, Some(format)) => {
                strings::formatted(format, std::slice::from_ref(right))
            }
            _ => python::operate(operator, left, right, location),
        };
        result.ok_or_else(|| self.gap([left, right], location))
    }

    /// The group whose hosts an expression lists.
    fn group_in(&mut self, hosts: &Expr) -> Option<Value> {
        match hosts {
            Expr::GetAttr(member) if is_name(&member.expr, "groups") => {
                Some(Value::string(Text::derived(member.name, &self.template.location(hosts))))
            }
            Expr::GetItem(member) if is_name(&member.expr, "groups") => {
                Some(self.operand(&member.subscript_expr))
            }
            Expr::Filter(filter) if matches!(filter.name, "default" | "d" | "list") => {
                self.group_in(filter.expr.as_ref()?)
            }
            Expr::Call(call) => match (&call.expr, call.args.first()?) {
                (Expr::GetAttr(get), CallArg::Pos(group)) if is_name(&get.expr, "groups") => {
                    Some(self.operand(group))
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn arguments(
        &mut self,
        given: &[CallArg],
        location: &Span,
    ) -> Result<Arguments, Gap> {
        let mut all =
            Arguments { positional: Vec::new(), named: Vec::new(), location: location.clone() };
        for argument in given {
            match argument {
                CallArg::Pos(value) => all.positional.push(self.operand(value)),
                CallArg::Kwarg(name, value) => {
                    all.named.push(Entry::new(Text::derived(*name, location), self.operand(value)));
                }
                CallArg::PosSplat(list) => {
                    all.positional.extend_from_slice(self.eval(list)?.items())
                }
                CallArg::KwargSplat(map) => all.named.extend(python::entries(&self.eval(map)?)),
            }
        }
        Ok(all)
    }

    fn call(&mut self, function: &str, arguments: &Arguments) -> Eval {
        let location = &arguments.location;
        let result = match (function, arguments.positional.as_slice()) {
            ("range", bounds) => range(bounds, location),
            ("dict" | "namespace", []) => Some(Value::map(arguments.named.clone(), location)),
            ("dict", [pairs]) if arguments.named.is_empty() => collections::of_pairs(pairs),
            ("lookup", [plugin, name]) => return self.plugin(plugin, name, arguments),
            ("lookup" | "query" | "q", _) => return Err(Unknown::Input(location.clone()).into()),
            _ => return self.call_macro(function, arguments),
        };
        result.ok_or_else(|| self.gap(arguments.values(), location))
    }

    /// `lookup`, of what the repository has.
    fn plugin(&mut self, plugin: &Value, name: &Value, arguments: &Arguments) -> Eval {
        let location = &arguments.location;
        let (plugin, name) = (python::word(plugin).zip(python::word(name)))
            .ok_or_else(|| self.gap(arguments.values(), location))?;
        let outside = || Gap::from(Unknown::Input(location.clone()));
        match plugin.trim_start_matches("ansible.builtin.") {
            "vars" => match (self.variable(name, location), arguments.named("default")) {
                (Err(Gap { presence: Presence::Absent, .. }), Some(default)) => Ok(default.clone()),
                (result, _) => result,
            },
            "file" if arguments.named.is_empty() => {
                let text = self.ask_for_file("files", name).ok_or_else(outside)?;
                self.spend(text.len() / BYTES_PER_STEP, location)?;
                Ok(Value::string(text.part(text.trim_end())))
            }
            "template" if arguments.named.is_empty() => {
                let text = self.ask_for_file("templates", name).ok_or_else(outside)?;
                let locals = std::mem::take(&mut self.locals);
                let result = self.render(&text, &Options::default());
                self.locals = locals;
                result.map(Value::string)
            }
            _ => Err(outside()),
        }
    }

    pub(super) fn method(&mut self, receiver: &Expr, name: &str, arguments: &Arguments) -> Eval {
        let location = &arguments.location;
        if matches!(name, "append" | "extend" | "update") {
            let changed = self.eval(receiver).and_then(|value| {
                let changed = collections::changed(&value, name, arguments);
                changed.ok_or_else(|| self.gap(arguments.values(), location))
            });
            self.assign_through(receiver, changed);
            return Ok(Value::derived(Data::Null, location));
        }
        let value = self.eval(receiver)?;
        match (name, &value.data, arguments.positional.first()) {
            ("get", Data::Map(_), Some(key)) => match self.member(&value, key, location) {
                Err(Gap { presence: Presence::Absent, .. }) => {
                    let default = arguments.positional.get(1).cloned();
                    Ok(default.unwrap_or_else(|| Value::derived(Data::Null, location)))
                }
                found => found,
            },
            _ => strings::method(&value, name, arguments)
                .or_else(|| collections::method(&value, name))
                .ok_or_else(|| {
                    let gap = self.gap([&value].into_iter().chain(arguments.values()), location);
                    // It may be one that changes its receiver.
                    if value.as_text().is_none() {
                        self.assign_through(receiver, Err(gap.clone()));
                    }
                    gap
                }),
        }
    }

    /// Changes a variable, or a member of one, for the rest of the template.
    pub(super) fn assign_through(&mut self, target: &Expr, value: Eval) {
        let location = self.template.location(target);
        let (whole, key) = match target {
            Expr::Var(variable) => {
                match self.locals.iter_mut().rfind(|(name, _)| name == variable.id) {
                    Some((_, local)) => *local = value,
                    None if self.course == Course::Sketched => {
                        self.changed.push((variable.id.into(), Err(self.gap([], &location))));
                    }
                    None => self.changed.push((variable.id.into(), value)),
                }
                return;
            }
            Expr::GetAttr(member) => (&member.expr, Text::derived(member.name, &location)),
            Expr::GetItem(member) => {
                (&member.expr, python::text(&self.operand(&member.subscript_expr)))
            }
            _ => return,
        };
        let entry = Entry::new(key, self.notes.settle(value, &location));
        let changed = self.eval(whole).and_then(|map| match map.data {
            Data::Map(_) => Ok(collections::updated(&map, [entry])),
            _ => Err(self.gap([], &location)),
        });
        self.assign_through(whole, changed);
    }
}

fn is_name(expression: &Expr, name: &str) -> bool {
    matches!(expression, Expr::Var(variable) if variable.id == name)
}

/// `hostvars[inventory_hostname]`
fn is_own_variables(expression: &Expr) -> bool {
    matches!(expression, Expr::GetItem(member)
        if is_name(&member.expr, "hostvars") && is_name(&member.subscript_expr, "inventory_hostname"))
}

fn comparison(operator: &CompareOpKind) -> Option<BinOpKind> {
    Some(match operator {
        CompareOpKind::Eq => BinOpKind::Eq,
        CompareOpKind::Ne => BinOpKind::Ne,
        CompareOpKind::Lt => BinOpKind::Lt,
        CompareOpKind::Lte => BinOpKind::Lte,
        CompareOpKind::Gt => BinOpKind::Gt,
        CompareOpKind::Gte => BinOpKind::Gte,
        CompareOpKind::In | CompareOpKind::NotIn => return None,
    })
}

fn range(bounds: &[Value], location: &Span) -> Option<Value> {
    let (start, stop, step) =
        match bounds.iter().map(python::integer).collect::<Option<Vec<_>>>()?[..] {
            [stop] => (0, stop, 1),
            [start, stop] => (start, stop, 1),
            [start, stop, step] if step > 0 => (start, stop, step),
            _ => return None,
        };
    stop.checked_sub(start).filter(|length| length / step <= MAX_LENGTH as i128)?;
    let numbers = (start..stop).step_by(step.try_into().ok()?);
    Some(Value::list(numbers.map(|number| Value::derived(Data::Int(number), location)), location))
}
