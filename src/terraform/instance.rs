//! A plan is a root module with one set of inputs. An instance is a module as one call has it, and
//! works out each of its variables and locals when an expression first needs it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::disk::Disk;
use super::folder::Folder;
use super::inputs::Inputs;
use super::module::{Module, Modules, address};
use crate::syntax::hcl::{Block, Branches, Copy, Evaluator, Expression, Run, Value, Watched};
use crate::syntax::{SourceFile, Span, Text, Unknown};

const MAX_CALL_DEPTH: usize = 32;
const MAX_INSTANCES: usize = 5000;

/// The copies of a block. One with no `count` or `for_each` has the one copy `None`.
pub type Copies = Rc<[Option<Copy>]>;

/// The instances that one `module` block makes.
pub type Children = Rc<[Rc<Instance>]>;

/// By address, and whether it was needed in a branch that is off. `None` while it is being worked out.
type Values = HashMap<(String, bool), Option<Watched<Value>>>;

pub struct Plan<'a> {
    pub(super) disk: Disk<'a>,
    pub(super) inputs: Inputs,
    root: Arc<Module>,
    /// By the caller's number and the call's address.
    children: RefCell<HashMap<(usize, String), Children>>,
    count: Cell<usize>,
}

pub struct Instance {
    pub module: Arc<Module>,
    /// The calling instance, and its `module` block.
    pub caller: Option<(Rc<Instance>, Arc<Block>)>,
    /// Of that block.
    pub copy: Option<Copy>,
    pub(super) number: usize,
    values: RefCell<Values>,
    copies: RefCell<HashMap<String, Watched<Copies>>>,
}

/// What the expressions of one instance refer to.
#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    pub plan: &'a Plan<'a>,
    pub instance: &'a Rc<Instance>,
}

impl Instance {
    /// This one, its caller, and so on up to the root.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |instance| Some(&*instance.caller.as_ref()?.0))
    }

    /// Works a value out once. One that needs itself is unknown.
    pub(super) fn remembered(
        &self,
        address: String,
        run: &Run,
        at: &Span,
        work: impl FnOnce() -> Value,
    ) -> Value {
        let key = (address, run.is_off());
        if let Some(known) = self.values.borrow().get(&key) {
            let known = known.as_ref().map(|known| run.again(known));
            return known.unwrap_or_else(|| Value::unknown(Unknown::Input(at.clone()), at));
        }
        self.values.borrow_mut().insert(key.clone(), None);
        let watched = run.watching(work);
        let value = watched.result.clone();
        self.values.borrow_mut().insert(key, Some(watched));
        value
    }
}

impl<'a> Plan<'a> {
    pub fn new(modules: &'a Modules, run: &'a Run, root: &Arc<Module>, inputs: Inputs) -> Self {
        let disk = Disk::new(modules, run, &root.folder);
        Self { disk, inputs, root: root.clone(), children: RefCell::default(), count: Cell::new(0) }
    }

    pub fn root(&self) -> Rc<Instance> {
        self.instance(self.root.clone(), None, None)
    }

    /// The template files that have been rendered so far.
    pub fn take_rendered(&self) -> Vec<Arc<SourceFile>> {
        self.disk.rendered.take()
    }

    fn instance(
        &self,
        module: Arc<Module>,
        caller: Option<(Rc<Instance>, Arc<Block>)>,
        copy: Option<Copy>,
    ) -> Rc<Instance> {
        let number = self.count.replace(self.count.get() + 1);
        let (values, copies) = Default::default();
        Rc::new(Instance { module, caller, copy, number, values, copies })
    }

    /// Does `work` with the names of an instance.
    pub fn within<T>(&self, instance: &Rc<Instance>, work: impl FnOnce(&mut Evaluator) -> T) -> T {
        work(&mut Evaluator::new(self.disk.run, &Names { plan: self, instance }))
    }

    /// As [`Self::within`], with the `each` or `count` of one copy of a block.
    pub fn within_copy<T>(
        &self,
        instance: &Rc<Instance>,
        block: &Block,
        copy: &Option<Copy>,
        work: impl FnOnce(&mut Evaluator) -> T,
    ) -> T {
        self.within(instance, |evaluator| {
            let Some(copy) = copy else { return work(evaluator) };
            let (name, value) = match block.body.get("for_each") {
                Some(_) => ("each", copy.iterator()),
                None => ("count", Value::record([("index", copy.key.clone())], &copy.key.span)),
            };
            evaluator.in_copy(block, copy, (Text::derived(name, &block.span), value), work)
        })
    }

    pub fn copies(&self, instance: &Rc<Instance>, block: &Block) -> Copies {
        let Some(key) = address(block) else { return [None].into() };
        let run = self.disk.run;
        if let Some(known) = instance.copies.borrow().get(&key) {
            return run.again(known);
        }
        let work = |evaluator: &mut Evaluator| {
            let for_each = block.body.get("for_each").map(|all| evaluator.copies_for_each(all));
            let copies =
                for_each.or_else(|| Some(evaluator.copies_by_count(block.body.get("count")?)));
            copies.map_or_else(|| [None].into(), |all| all.into_iter().map(Some).collect())
        };
        let copies = run.watching(|| run.as_if_on(|| self.within(instance, work)));
        instance.copies.borrow_mut().entry(key).or_insert(copies).result.clone()
    }

    /// An instance for each copy of a `module` block. `None` if its module is not in the project.
    pub fn children(&self, instance: &Rc<Instance>, call: &Arc<Block>) -> Option<Children> {
        let key = (instance.number, address(call)?);
        let known = self.children.borrow().get(&key).cloned();
        if known.is_some() {
            // The run hears again of any branch on the way to them.
            self.copies(instance, call);
            return known;
        }
        let module = self.disk.modules.called_by(&instance.module, call)?;
        let copies = self.copies(instance, call);
        let excess = if instance.lineage().any(|caller| caller.module.folder == module.folder) {
            Some("this module calls itself".into())
        } else if instance.lineage().count() > MAX_CALL_DEPTH {
            Some(format!("modules call one another more than {MAX_CALL_DEPTH} levels deep"))
        } else {
            let is_past = self.count.get() + copies.len() > MAX_INSTANCES;
            is_past.then(|| format!("modules are called more than {MAX_INSTANCES} times"))
        };
        if let Some(excess) = excess {
            self.disk.run.past_limit(&call.kind.span(), || excess);
            return None;
        }
        let caller = || Some((instance.clone(), call.clone()));
        let children =
            copies.iter().map(|copy| self.instance(module.clone(), caller(), copy.clone()));
        let children = children.collect();
        Some(self.children.borrow_mut().entry(key).or_insert(children).clone())
    }

    /// What the caller or the inputs give a variable, before its type and its default apply.
    fn given(&self, instance: &Instance, name: &str) -> Option<Value> {
        let Some((caller, call)) = &instance.caller else {
            return self.inputs.values.get(name).cloned();
        };
        let argument = call.body.get(name)?;
        Some(self.within_copy(caller, call, &instance.copy, |evaluator| evaluator.value(argument)))
    }

    pub fn is_given(&self, instance: &Instance, name: &str) -> bool {
        match &instance.caller {
            Some((_, call)) => call.body.get(name).is_some(),
            None => self.inputs.values.entries.contains_key(name),
        }
    }

    pub fn variable(&self, instance: &Rc<Instance>, name: &str, at: &Span) -> Value {
        let run = self.disk.run;
        instance.remembered(format!("var.{name}"), run, at, || {
            let given = self.given(instance, name);
            let Some(block) = instance.module.variable(name) else {
                return given.unwrap_or_else(|| undeclared(&instance.module, at));
            };
            self.within(instance, |evaluator| declared(evaluator, block, given))
        })
    }

    pub fn local(&self, instance: &Rc<Instance>, name: &str, at: &Span) -> Value {
        let Some(expression) = instance.module.local(name) else {
            return undeclared(&instance.module, at);
        };
        self.disk.run.reach(&expression.span);
        instance.remembered(format!("local.{name}"), self.disk.run, at, || {
            self.within(instance, |evaluator| evaluator.value(expression))
        })
    }

    /// What `path.module` is.
    pub(super) fn way_to(&self, instance: &Instance) -> String {
        Folder(&self.root.folder).way_to(&instance.module.folder)
    }
}

/// A variable's value as its block declares it.
fn declared(evaluator: &mut Evaluator, block: &Block, given: Option<Value>) -> Value {
    let is_false = |flag: &Expression| flag.span.source() == "false";
    let takes_null = !block.body.get("nullable").is_some_and(is_false);
    let value = given.filter(|given| takes_null || !given.is_null());
    let value = value.or_else(|| Some(evaluator.value(block.body.get("default")?)));
    let name = block.labels[0].span();
    let value = value.unwrap_or_else(|| Value::unknown(Unknown::Input(name.clone()), &name));
    let Some(constraint) = block.body.get("type") else { return value };
    let run = evaluator.run;
    if run.spend_bytes(value.size(), &name).is_err() {
        return Value::unknown(Unknown::Limit(name.clone()), &name);
    }
    // The defaults of `optional()` apply to no value here, and still do for the next caller.
    if (value.is_unknown() || value.is_empty())
        && let Some(sample) = evaluator.sample(constraint)
    {
        run.pass_branch();
        if run.branches == Branches::Else {
            return evaluator.branch(&constraint.span, &name, false, |_| sample);
        }
    }
    evaluator.convert(&value, constraint)
}

/// A name that none of a module's files declares, as far as they parse.
fn undeclared(module: &Module, at: &Span) -> Value {
    let malformed = module.errors.first().map(|error| Unknown::Malformed(error.span.clone()));
    Value::unknown(malformed.unwrap_or_else(|| Unknown::Input(at.clone())), at)
}
