//! Conditions and loops. One that cannot be decided leaves a hole in the shape of its text. In a later
//! rendering, each branch that no host takes is forced on, so that what is wrong in it is still found.

use minijinja::machinery::ast::{ForLoop, IfCond, Spanned, Stmt};

use super::interpreter::Interpreter;
use super::notes::{Course, Gap, Point, Presence, point};
use super::output::Output;
use super::python;
use super::template::words;
use crate::syntax::{Data, Entry, Span, Text, Unknown, Value};

impl Interpreter<'_> {
    /// An undecided condition around a whole file decides only whether there is a file.
    pub(super) fn without_wrapper<'t, 's>(&mut self, all: &'t [Stmt<'s>]) -> &'t [Stmt<'s>] {
        let is_silent = |statement: &Stmt| {
            let is_blank = |line: &str| line.is_empty() || line.starts_with('#') || line == "---";
            matches!(statement, Stmt::EmitRaw(text) if text.raw.lines().map(str::trim).all(is_blank))
        };
        match Vec::from_iter(all.iter().filter(|statement| !is_silent(statement)))[..] {
            [Stmt::IfCond(only)]
                if only.false_body.is_empty() && self.test(&only.expr).is_err() =>
            {
                &only.true_body
            }
            _ => all,
        }
    }

    pub(super) fn choose(
        &mut self,
        choice: &Spanned<IfCond>,
        output: &mut Output,
    ) -> Result<(), Gap> {
        let (condition, before) = (self.template.location(&choice.expr), self.notes.version_tests);
        let verdict = self.test(&choice.expr);
        let bodies = [&choice.true_body[..], &choice.false_body];
        let taken = verdict.as_ref().ok().map(|holds| usize::from(!holds));
        let others =
            || (0..2).filter(move |index| Some(*index) != taken).map(|index| bodies[index]);
        if self.notes.version_tests > before {
            if let Some(extent) = taken.and_then(|index| self.extent(bodies[index])) {
                self.notes.trail.for_release(&extent, &condition);
            }
            // The others are for other releases.
            let starts = others().flat_map(|body| self.starts_in(body)).collect::<Vec<_>>();
            self.notes.taken.extend(starts.into_iter().filter(|_| self.notes.is_forcing));
        } else if let Some(index) = (0..2).find(|index| self.is_due(bodies[*index]))
            && Some(index) != taken
        {
            let course = if taken.is_some() { Course::Off } else { Course::Undecided };
            return self.force(bodies[index], course, &condition, output);
        } else {
            others().for_each(|body| self.pass_over(body));
        }
        match verdict {
            Ok(holds) => self.take(bodies[usize::from(!holds)], output),
            Err(gap) => self.sketch(&bodies, gap.reason, &condition, output),
        }
    }

    pub(super) fn repeat(
        &mut self,
        repeated: &Spanned<ForLoop>,
        output: &mut Output,
    ) -> Result<(), Gap> {
        let (location, body) = (self.template.location(&repeated.iter), &repeated.body[..]);
        let collection = self.operand(&repeated.iter);
        let all = python::items(&collection).filter(|_| !repeated.recursive).unwrap_or_else(|| {
            vec![self.notes.unknown(self.gap([&collection], &location).reason, &location)]
        });
        // Each item, with the reason if it is not known to be there.
        let mut items = Vec::new();
        for item in all {
            let is_kept = match &repeated.filter_expr {
                _ if matches!(item.data, Data::Unknown) => Err(self.gap([&item], &location)),
                Some(filter) => self.scoped(|this| {
                    this.bind(&repeated.target, Ok(item.clone()));
                    this.test(filter)
                }),
                None => Ok(true),
            };
            if !matches!(is_kept, Ok(false)) {
                items.push((item, is_kept.err()));
            }
        }
        if items.is_empty() && self.is_due(body) {
            return self.scoped(|this| {
                this.bind(&repeated.target, Err(Unknown::Input(location.clone()).into()));
                this.force(body, Course::Off, &location, output)
            });
        } else if items.is_empty() {
            self.pass_over(body);
            return self.take(&repeated.else_body, output);
        }
        let uncounted = items.iter().find_map(|(_, doubt)| doubt.clone());
        for (index, (item, doubt)) in items.iter().enumerate() {
            self.scoped(|this| {
                this.bind(&repeated.target, Ok(item.clone()));
                let position =
                    uncounted.clone().map_or(Ok(position(index, items.len(), &location)), Err);
                this.locals.push(("loop".into(), position));
                match doubt {
                    None => this.take(body, output),
                    Some(_) if this.is_due(body) => {
                        this.force(body, Course::Undecided, &location, output)
                    }
                    Some(gap) => {
                        this.pass_over(body);
                        this.sketch(&[body], gap.reason.clone(), &location, output)
                    }
                }
            })?;
        }
        Ok(())
    }

    fn take(&mut self, body: &[Stmt], output: &mut Output) -> Result<(), Gap> {
        if self.course != Course::Sketched {
            self.notes.taken.extend(self.extent(body).as_ref().map(point));
        }
        self.run(body, output)
    }

    fn pass_over(&mut self, body: &[Stmt]) {
        if self.pending.is_empty() && self.course != Course::Sketched {
            self.notes.skipped.extend(self.starts_in(body));
        }
    }

    /// Whether a body is to be forced on: it, or one in it, is yet to be read.
    fn is_due(&self, body: &[Stmt]) -> bool {
        self.notes.is_forcing
            && self.pending.is_empty()
            && self.course != Course::Sketched
            && self.starts_in(body).iter().any(|start| !self.notes.taken.contains(start))
    }

    fn force(
        &mut self,
        body: &[Stmt],
        course: Course,
        condition: &Span,
        output: &mut Output,
    ) -> Result<(), Gap> {
        if let Some(extent) = self.extent(body) {
            self.notes.trail.conditional(&extent, condition);
        }
        let (outer, reason) = (self.course, Unknown::Input(condition.clone()));
        self.course = outer.max(course);
        let locals = self.locals.clone();
        if course == Course::Off {
            // For a host that takes the branch, the variables of its condition are otherwise.
            let unseen = Gap { reason: reason.clone(), presence: Presence::Unseen };
            let names = words(condition.source());
            self.locals.extend(names.map(|name| (name.into(), Err(unseen.clone()))));
        }
        let muted = locals.len()..self.locals.len();
        let result = self.take(body, output);
        self.course = outer;
        self.locals.drain(muted);
        self.doubt_changes(locals, &reason);
        result
    }

    /// Writes a hole for whichever of some bodies is taken.
    fn sketch(
        &mut self,
        bodies: &[&[Stmt]],
        reason: Unknown,
        location: &Span,
        output: &mut Output,
    ) -> Result<(), Gap> {
        let (outer, mut sketches) =
            (std::mem::replace(&mut self.course, Course::Sketched), Vec::new());
        let result = bodies.iter().try_for_each(|body| {
            let (locals, mut sketch) = (self.locals.clone(), Output::default());
            let result = self.run(body, &mut sketch);
            self.doubt_changes(locals, &reason);
            sketches.push(sketch);
            result
        });
        self.course = outer;
        output.either(sketches, &self.notes.unknown(reason, location).span);
        result
    }

    /// Makes unknown what has been set or changed since the locals were `before`.
    fn doubt_changes(&mut self, before: Vec<(String, Result<Value, Gap>)>, reason: &Unknown) {
        let mut earlier = before.iter().peekable();
        for (name, value) in &mut self.locals {
            let is_same = match (earlier.next_if(|(known, _)| known == name), &*value) {
                (Some((_, Ok(old))), Ok(new)) => python::is_identical(old, new),
                (Some((_, Err(_))), Err(_)) => true,
                _ => false,
            };
            if !is_same {
                *value = Err(reason.clone().into());
            }
        }
    }

    /// From the first statement of a body to its last. `None` if it is empty.
    fn extent(&self, body: &[Stmt]) -> Option<Span> {
        let (first, last) = (span_of(body.first()?)?, span_of(body.last()?)?);
        Some(self.template.text.span_of(first.start_offset as usize..last.end_offset as usize))
    }

    /// Where a body starts, and each one in it.
    fn starts_in(&self, body: &[Stmt]) -> Vec<Point> {
        let (mut starts, mut pending) = (Vec::new(), vec![body]);
        while let Some(body) = pending.pop() {
            starts.extend(self.extent(body).as_ref().map(point));
            for statement in body {
                match statement {
                    Stmt::IfCond(choice) => {
                        pending.extend([&choice.true_body[..], &choice.false_body])
                    }
                    Stmt::ForLoop(repeated) => pending.push(&repeated.body),
                    _ => {}
                }
            }
        }
        starts
    }
}

/// A loop's `loop`.
fn position(index: usize, length: usize, location: &Span) -> Value {
    let number = |number: usize| Data::Int(number as i128);
    let members = [
        ("index", number(index + 1)),
        ("index0", number(index)),
        ("revindex", number(length - index)),
        ("revindex0", number(length - index - 1)),
        ("length", number(length)),
        ("first", Data::Bool(index == 0)),
        ("last", Data::Bool(index + 1 == length)),
    ];
    let entry =
        |(name, data)| Entry::new(Text::derived(name, location), Value::derived(data, location));
    Value::map(members.map(entry), location)
}

fn span_of(statement: &Stmt) -> Option<minijinja::machinery::Span> {
    Some(match statement {
        Stmt::EmitRaw(inner) => inner.span(),
        Stmt::EmitExpr(inner) => inner.span(),
        Stmt::IfCond(inner) => inner.span(),
        Stmt::ForLoop(inner) => inner.span(),
        Stmt::Set(inner) => inner.span(),
        Stmt::SetBlock(inner) => inner.span(),
        Stmt::WithBlock(inner) => inner.span(),
        Stmt::FilterBlock(inner) => inner.span(),
        Stmt::Include(inner) => inner.span(),
        _ => return None,
    })
}
