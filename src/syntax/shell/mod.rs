//! The commands of a POSIX shell script, as far as they can be known without running it.
//!
//! Odd input is never an error: what cannot be known is a hole.

mod lexer;
#[cfg(test)]
mod tests;

use super::Text;
use super::variables::{Held, Variables};
use lexer::{Lexer, Token};

#[derive(Debug, Clone, Default)]
pub struct Command {
    /// `NAME=value` words in front of the command, or after `export` and its kin.
    pub assignments: Vec<Text>,
    /// Without quotes, redirections and reserved words.
    pub words: Vec<Text>,
    /// Words that an unquoted `<` cut short, as their author meant them: `memory.available<100Mi`.
    pub cut_words: Vec<Text>,
    /// The body of its here-document.
    pub here_document: Option<Text>,
    /// Whether it reads what the command before it prints.
    pub is_piped: bool,
    /// The file that its output goes to, by `>`, `>>`, `tee` or `dd`.
    pub output: Option<Output>,
    /// The branch of `if` or `case`, the loop, or the `&&` or `||` that it depends on; zero for none.
    /// Commands with the same number run together.
    pub branch: usize,
    /// Likewise, the function that it stands in.
    pub function: usize,
}

#[derive(Debug, Clone)]
pub struct Output {
    pub path: Text,
    pub appends: bool,
}

/// The simple commands, in order. A variable is filled in where its value is certain.
pub fn commands(text: &Text) -> Vec<Command> {
    let mut script = Script {
        lexer: Lexer::new(text, true),
        commands: Vec::new(),
        current: Command::default(),
        awaited_bodies: Vec::new(),
        after: "",
        branches: Vec::new(),
        branches_seen: 0,
        groups: Vec::new(),
        closed_group: None,
        function: None,
        subshells: 0,
    };
    while let Some(token) = script.lexer.token() {
        script.take(token);
    }
    script.end_command("");
    script.commands
}

/// The words of an argument list: quotes and expansions count, operators do not.
pub fn words(text: &Text) -> Vec<Text> {
    let mut lexer = Lexer::new(text, false);
    let mut words = Vec::new();
    while let Some(token) = lexer.token() {
        if let Token::Word(word) = token {
            words.extend(word.fields);
        }
    }
    words
}

/// Each `<` copies the word so far, so an endless one is taken in pieces.
const LONGEST_CUT_WORD: usize = 256;

/// So that groups within groups stay cheap.
const LARGEST_GROUP: usize = 1000;

const PRINTERS: [&str; 3] = ["cat", "echo", "printf"];

const DECLARATIONS: [&str; 5] = ["export", "local", "readonly", "declare", "typeset"];

/// A here-document whose body starts on the next line.
struct AwaitedBody {
    command: usize,
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

struct Script<'a> {
    lexer: Lexer<'a>,
    commands: Vec<Command>,
    current: Command,
    awaited_bodies: Vec<AwaitedBody>,
    /// The operator that the current command follows.
    after: &'static str,
    /// The numbers of those that are open.
    branches: Vec<usize>,
    branches_seen: usize,
    /// For each open `{` or `(`, the index of its first command.
    groups: Vec<usize>,
    /// That of the group which has just ended, and which a redirection would apply to.
    closed_group: Option<usize>,
    /// The number of the function that is being defined, and how many groups lie around it.
    function: Option<(usize, usize)>,
    subshells: usize,
}

impl Script<'_> {
    fn take(&mut self, token: Token) {
        match token {
            Token::Word(word) if self.current.words.is_empty() && self.reserved(word.written) => {}
            Token::Word(mut word) => self.current.words.append(&mut word.fields),
            Token::Assignment { name, value } => self.assign(name, value),
            Token::Redirection { operator, touches_word } => self.redirect(&operator, touches_word),
            Token::Operator(operator) => self.operator(operator),
        }
        self.lexer.takes_assignment =
            self.current.words.first().is_none_or(|first| DECLARATIONS.contains(&first.as_str()));
    }

    fn variables(&mut self) -> &mut Variables {
        &mut self.lexer.variables
    }

    /// Follows the nesting that a reserved word stands for. False for any other word.
    fn reserved(&mut self, word: &str) -> bool {
        match word {
            "if" | "case" | "for" | "while" | "until" => {
                self.enter_branch();
                self.variables().enter();
            }
            "fi" | "esac" | "done" => {
                self.branches.pop();
                self.variables().leave();
            }
            "else" | "elif" => self.next_branch(),
            "{" => self.enter_group(),
            "}" => self.leave_group(),
            "function" => {
                self.lexer.token();
                self.enter_function();
            }
            "then" | "do" | "!" | "time" => {}
            _ => return false,
        }
        // `for` and `case` are followed by a list that is no command.
        !matches!(word, "for" | "case")
    }

    fn enter_branch(&mut self) {
        self.branches_seen += 1;
        self.branches.push(self.branches_seen);
    }

    fn next_branch(&mut self) {
        if self.branches.pop().is_some() {
            self.enter_branch();
        }
        self.variables().next_branch();
    }

    fn enter_function(&mut self) {
        self.branches_seen += 1;
        self.function.get_or_insert((self.branches_seen, self.groups.len()));
    }

    fn enter_group(&mut self) {
        self.groups.push(self.commands.len());
        self.variables().enter();
    }

    fn leave_group(&mut self) {
        self.closed_group = self.groups.pop();
        self.function.take_if(|(_, depth)| *depth >= self.groups.len());
        self.variables().leave();
    }

    /// The commands of a group print into one file, one after another.
    fn redirect_group(&mut self, first: usize, mut output: Output) {
        for command in self
            .commands
            .iter_mut()
            .skip(first)
            .take(LARGEST_GROUP)
            .filter(|it| it.output.is_none())
        {
            command.output = Some(output.clone());
            output.appends |=
                command.words.first().is_some_and(|it| PRINTERS.contains(&it.as_str()));
        }
    }

    fn assign(&mut self, name: Text, held: Held) {
        let place = name.span();
        if let Held::String(value) = &held {
            let equals = Text::meaning("=", name.span_of(name.len()..name.len()));
            self.current
                .assignments
                .push(Text::concat([name.clone(), equals, value.clone()], &place));
        }
        let may_be_skipped = self.follows_test();
        if may_be_skipped {
            self.variables().enter();
        }
        self.variables().set(&name, held);
        if may_be_skipped {
            self.variables().leave();
        }
    }

    fn follows_test(&self) -> bool {
        matches!(self.after, "&&" | "||")
    }

    fn redirect(&mut self, operator: &Text, touches_word: bool) {
        self.lexer.takes_assignment = false;
        let is_spaced = self.lexer.at_blank();
        let word = match self.lexer.token() {
            Some(Token::Word(word)) => word,
            Some(Token::Operator(operator)) => return self.operator(operator),
            _ => return,
        };
        let Some(target) = word.fields.into_iter().next() else { return };
        match operator.as_str() {
            "<<" | "<<-" => self.awaited_bodies.push(AwaitedBody {
                command: self.commands.len(),
                delimiter: word.written.replace(['"', '\'', '\\'], ""),
                expands: !word.written.contains(['"', '\'', '\\']),
                strips_tabs: *operator == "<<-",
            }),
            "<<<" => self.current.here_document = Some(target),
            "<" if touches_word && !is_spaced => {
                let command = &mut self.current;
                let was_cut = |cut: &mut Text| {
                    cut.len() < LONGEST_CUT_WORD
                        && cut.span().range().end == operator.span().range().start
                };
                let word = command.words.last().map(|word| {
                    word.slice(word.len().saturating_sub(LONGEST_CUT_WORD)..word.len())
                });
                let start = command.cut_words.pop_if(was_cut).or(word);
                let parts = start.into_iter().chain([operator.clone(), target]);
                command.cut_words.push(Text::concat(parts, &operator.span()));
            }
            ">" | ">>" | ">|" | "1>" | "1>>" if target != "/dev/null" => {
                self.current.output =
                    Some(Output { path: target, appends: operator.ends_with(">>") });
            }
            _ => {}
        }
    }

    fn operator(&mut self, operator: &'static str) {
        match operator {
            // What came before was a function's name, or a pattern of `case`.
            "()" => {
                self.current = Command::default();
                self.enter_function();
            }
            ")" if self.subshells == 0 => self.current = Command::default(),
            _ => self.end_command(operator),
        }
        match operator {
            "(" => {
                self.subshells += 1;
                self.enter_group();
            }
            ")" if self.subshells > 0 => {
                self.subshells -= 1;
                self.leave_group();
            }
            ";;" => self.next_branch(),
            "\n" => self.read_bodies(),
            _ => {}
        }
    }

    fn end_command(&mut self, operator: &'static str) {
        let mut command = std::mem::take(&mut self.current);
        if command.words.is_empty() && command.assignments.is_empty() {
            if operator != "|"
                && let Some((first, output)) = self.closed_group.take().zip(command.output)
            {
                self.redirect_group(first, output);
            }
            if operator != "\n" {
                self.after = operator;
            }
            return;
        }
        self.branches_seen += usize::from(self.follows_test());
        let open = self.branches.last().copied().unwrap_or_default();
        command.branch = if self.follows_test() { self.branches_seen } else { open };
        command.function = self.function.map_or(0, |(number, _)| number);
        command.is_piped = self.after == "|";
        let piped_group = self.closed_group.take();
        match command.words.first().map(Text::as_str) {
            Some("read" | "unset" | "for") => {
                command.words.iter().for_each(|name| self.variables().forget(name));
            }
            Some("source" | "." | "eval") => self.variables().forget_all(),
            _ => {}
        }
        if let Some(output) = tee_output(&command.words) {
            if let Some(first) = piped_group {
                self.redirect_group(first, output.clone());
            } else if let Some(source) = self.commands.last_mut().filter(|_| command.is_piped) {
                source.output = Some(output.clone());
            }
            command.output = Some(output);
        }
        self.commands.push(command);
        self.after = operator;
    }

    fn read_bodies(&mut self) {
        for awaited in std::mem::take(&mut self.awaited_bodies) {
            let body =
                self.lexer.here_document(&awaited.delimiter, awaited.expands, awaited.strips_tabs);
            if let Some(command) = self.commands.get_mut(awaited.command) {
                // `read -d '' NAME <<EOF` takes all of it.
                if let [program, options @ .., name] = &command.words[..]
                    && *program == "read"
                    && options.iter().any(|it| it.starts_with('-') && it.contains('d'))
                {
                    self.lexer.variables.set(name, Held::String(body.trimmed()));
                    continue;
                }
                command.here_document = Some(body);
            }
        }
    }
}

fn tee_output(words: &[Text]) -> Option<Output> {
    let mut words = words.iter().skip_while(|word| **word == "sudo" || word.starts_with('-'));
    let program = words.next()?;
    if program == "dd" {
        let path = words.clone().find_map(|it| Some(it.part(it.strip_prefix("of=")?)))?;
        return Some(Output { path, appends: words.any(|it| it == "oflag=append") });
    }
    Some(program).filter(|program| **program == "tee" || program.ends_with("/tee"))?;
    let appends = words.clone().any(|word| *word == "-a" || *word == "--append");
    words.find(|word| !word.starts_with('-')).map(|path| Output { path: path.clone(), appends })
}
