//! Declarations of one statement.

use fortwarp_grammar_patches::NodeKind;
use fortwarp_grammar_patches::token::find;

use super::*;

/// Attributes that are also statements, with a list of entities after them.
#[rustfmt::skip]
const ATTRIBUTE_STATEMENTS: &[&str] = &[
    "allocatable", "asynchronous", "attributes", "automatic", "bind", "codimension", "contiguous", "dimension",
    "external", "intent", "intrinsic", "optional", "pointer", "private", "protected", "public", "save", "static",
    "target", "value", "volatile",
];

impl Reader<'_> {
    /// `None` if the statement is no declaration.
    pub(super) fn declaration(&self, tokens: Tokens) -> Option<Read<DeclarationKind>> {
        if let Some(typed) = self.type_spec(tokens) {
            return Some(typed.and_then(|(type_spec, rest)| self.typed(type_spec, rest)));
        }
        let rest = tokens.get(1..)?;
        Some(match self.first_word(tokens) {
            "use" => self.use_statement(rest),
            "implicit" => self.implicit(rest),
            "import" => {
                let list = find(rest, &[T::Colon, T::DoubleColon]).map_or(rest, |colon| &rest[colon + 1..]);
                self.name_list(if starts_with(list, T::Comma) { &[] } else { list }).map(DeclarationKind::Import)
            }
            "common" => self.groups(rest).map(DeclarationKind::Common),
            "namelist" => self.groups(rest).map(DeclarationKind::Namelist),
            "equivalence" => {
                let sets = items(rest).map(|set| self.expressions(Goal::Items, last_parenthesized(set)?));
                sets.collect::<Read<_>>().map(DeclarationKind::Equivalence)
            }
            "data" => self.data(rest),
            "parameter" => self.entities(last_parenthesized(rest).unwrap_or(rest)).map(|it| self.marked(tokens[0], it)),
            // A Cray pointer and its target may alias anything, as a pointer may.
            "pointer" if starts_with(rest, T::Open) => {
                let pairs = items(rest).map(|pair| self.entities(last_parenthesized(pair)?));
                pairs.collect::<Read<Vec<_>>>().map(|pairs| self.marked(tokens[0], pairs.concat()))
            }
            word if ATTRIBUTE_STATEMENTS.contains(&word) => self.attribute_statement(tokens),
            _ => return None,
        })
    }

    fn marked(&self, keyword: Token, entities: Vec<Entity>) -> DeclarationKind {
        DeclarationKind::Entities {
            type_spec: None,
            attributes: vec![Attribute::Keyword(self.name(keyword))],
            entities,
        }
    }

    fn typed(&self, type_spec: TypeSpec, mut tokens: Tokens) -> Read<DeclarationKind> {
        let mut attributes = Vec::new();
        // `character*8, a` is standard, and some compilers take the comma after any type.
        if starts_with(tokens, T::Comma)
            && find(tokens, &[T::DoubleColon]).is_none()
            && !self.starts_attribute(&tokens[1..])
        {
            tokens = skip(tokens, T::Comma);
        }
        while let Some(rest) = after(tokens, T::Comma) {
            tokens = self.attribute(rest, &mut attributes)?;
        }
        attributes.shrink_to_fit();
        let entities = self.entities(skip(tokens, T::DoubleColon))?;
        Ok(DeclarationKind::Entities { type_spec: Some(Arc::new(type_spec)), attributes, entities })
    }

    fn starts_attribute(&self, tokens: Tokens) -> bool {
        let word = self.first_word(tokens);
        word == "parameter" || ATTRIBUTE_STATEMENTS.contains(&word)
    }

    /// Reads one attribute, and returns what follows it.
    fn attribute<'t>(&self, tokens: Tokens<'t>, attributes: &mut Vec<Attribute>) -> Read<Tokens<'t>> {
        let (keyword, rest) = self.leading_name(tokens)?;
        let (inside, rest) = group(rest).unwrap_or((&[], rest));
        match keyword.text.as_str() {
            "dimension" if inside.is_empty() => attributes.push(Attribute::Keyword(keyword)),
            "dimension" => {
                attributes.push(Attribute::Dimension(self.dimensions(&phrase(Goal::Arguments, inside)?, inside)))
            }
            "intent" => {
                let is = |intent| self.keyword(inside, intent).is_some_and(<[Token]>::is_empty);
                let (reads, writes) = (is("in") || is("in out"), is("out") || is("in out"));
                attributes
                    .push((reads || writes).then_some(Attribute::Intent { reads, writes }).ok_or(Fault::at(inside))?);
            }
            "attributes" => attributes.extend(self.name_list(inside)?.into_iter().map(Attribute::Keyword)),
            _ => attributes.push(Attribute::Keyword(keyword)),
        }
        Ok(rest)
    }

    fn attribute_statement(&self, tokens: Tokens) -> Read<DeclarationKind> {
        let mut attributes = Vec::new();
        let list = skip(self.attribute(tokens, &mut attributes)?, T::DoubleColon);
        let entities = match self.first_word(tokens) {
            "private" | "public" | "save" | "bind" => {
                let entity = |name| Entity { name, dimensions: None, initial: None };
                items(list).map(|item| self.listed_name(item).map(entity)).collect::<Read<_>>()?
            }
            _ => self.entities(list)?,
        };
        Ok(DeclarationKind::Entities { type_spec: None, attributes, entities })
    }

    /// A name, a common block with its slashes, or a generic specification such as `operator(==)`.
    pub(super) fn listed_name(&self, tokens: Tokens) -> Read<Name> {
        let text = match tokens {
            [open, name, close] if (open.kind, name.kind, close.kind) == (T::Slash, T::Name, T::Slash) => {
                format!("/{}/", self.text(*name))
            }
            [keyword, open, inside, close] if (keyword.kind, open.kind, close.kind) == (T::Name, T::Open, T::Close) => {
                let symbol = match inside.kind {
                    T::Equal => "==",
                    T::NotEqual => "/=",
                    T::Less => "<",
                    T::LessEqual => "<=",
                    T::Greater => ">",
                    T::GreaterEqual => ">=",
                    _ => self.text(*inside),
                };
                format!("{}({symbol})", self.text(*keyword))
            }
            _ => return self.only_name(tokens),
        };
        Ok(Name { text: text.into(), range: range_of(tokens) })
    }

    pub(super) fn entities(&self, tokens: Tokens) -> Read<Vec<Entity>> {
        Ok(phrase(Goal::Entities, tokens)?.iter().map(|node| self.entity(node, tokens)).collect())
    }

    fn entity(&self, node: &Node, tokens: Tokens) -> Entity {
        match (node.kind, &*node.children) {
            (NodeKind::Initialized, [declared, value]) => {
                let initial = match (value.kind, &*value.children) {
                    (NodeKind::DataValues, [only]) => self.lower(only, tokens),
                    (NodeKind::DataValues, _) => {
                        Expr { kind: ExprKind::Missing, range: range_of(&tokens[value.tokens()]) }
                    }
                    _ => self.lower(value, tokens),
                };
                Entity { initial: Some(Arc::new(initial)), ..self.entity(declared, tokens) }
            }
            (NodeKind::Coindexed, [declared, ..]) => self.entity(declared, tokens),
            (_, parts) => {
                let dimensions = parts.get(1).map(|list| self.dimensions(&list.children, tokens));
                Entity { name: self.name_at(node, tokens), dimensions, initial: None }
            }
        }
    }

    fn dimensions(&self, nodes: &[Node], tokens: Tokens) -> Arc<[Dimension]> {
        let bound = |upper: Expr| {
            if upper.kind == ExprKind::Star { UpperBound::AssumedSize } else { UpperBound::Explicit(upper) }
        };
        let dimension = |node: &Node| match node.kind {
            NodeKind::AssumedRank => Dimension { lower: None, upper: UpperBound::AssumedRank },
            NodeKind::Range => {
                let Triplet { lower, upper, .. } = self.triplet(node, tokens);
                Dimension { lower, upper: upper.map_or(UpperBound::Deferred, bound) }
            }
            _ => Dimension { lower: None, upper: bound(self.lower(node, tokens)) },
        };
        nodes.iter().map(dimension).collect()
    }

    fn use_statement(&self, tokens: Tokens) -> Read<DeclarationKind> {
        let tokens = find(tokens, &[T::DoubleColon]).filter(|&at| at <= 2).map_or(tokens, |at| &tokens[at + 1..]);
        let (module, rest) = self.leading_name(tokens)?;
        let list = if rest.is_empty() { rest } else { after(rest, T::Comma).ok_or_else(|| Fault::at(rest))? };
        let only = self.keyword(list, "only").and_then(|rest| after(rest, T::Colon));
        let item = |item: Tokens| match find(item, &[T::Arrow]) {
            Some(at) => Ok(UseItem {
                local: self.listed_name(&item[..at])?,
                original: Some(Box::new(self.listed_name(&item[at + 1..])?)),
            }),
            None if only.is_some() => Ok(UseItem { local: self.listed_name(item)?, original: None }),
            None => Err(Fault::at(item)),
        };
        let items = items(only.unwrap_or(list)).map(item).collect::<Read<_>>()?;
        Ok(DeclarationKind::Use(Use { module, only: only.is_some(), items }))
    }

    fn implicit(&self, tokens: Tokens) -> Read<DeclarationKind> {
        if matches!(self.first_word(tokens), "none" | "undefined") {
            let only_externals = matches!(tokens, [_, _, what, _] if self.text(*what) == "external");
            return Ok(if only_externals {
                DeclarationKind::Implicit(Vec::new())
            } else {
                DeclarationKind::ImplicitNone
            });
        }
        let letter = |token: &Token| match self.text(*token).as_bytes() {
            &[letter @ (b'a'..=b'z' | b'$' | b'_')] => Ok(letter),
            _ => Err(Fault::Unexpected(*token)),
        };
        let letters = |range: Tokens| match range {
            [only] => Ok((letter(only)?, letter(only)?)),
            [first, dash, last] if dash.kind == T::Minus => Ok((letter(first)?, letter(last)?)),
            _ => Err(Fault::at(range)),
        };
        let rule = |rule: Tokens| {
            let (written, list) =
                rule.split_at(rule.iter().rposition(|it| it.kind == T::Open).ok_or(Fault::Incomplete)?);
            let (type_spec, rest) = self.type_spec(written).ok_or_else(|| Fault::at(rule))??;
            nothing(rest)?;
            let mut letters: Vec<_> = items(last_parenthesized(list)?).map(letters).collect::<Read<_>>()?;
            letters.retain(|(first, last)| first.is_ascii_lowercase() && last.is_ascii_lowercase());
            Ok(ImplicitRule { type_spec, letters })
        };
        let rules: Vec<_> = items(tokens).map(rule).collect::<Read<_>>()?;
        if rules.is_empty() { Err(Fault::Incomplete) } else { Ok(DeclarationKind::Implicit(rules)) }
    }

    /// The groups of a `common` or `namelist` statement.
    fn groups(&self, mut tokens: Tokens) -> Read<Vec<Group>> {
        let mut groups = Vec::new();
        while !tokens.is_empty() || groups.is_empty() {
            let (name, rest) = match after(tokens, T::Slash) {
                Some(rest) => {
                    let close = find(rest, &[T::Slash]).ok_or(Fault::Incomplete)?;
                    (self.optional_name(&rest[..close])?, &rest[close + 1..])
                }
                None => (None, skip(tokens, T::Concatenate)),
            };
            let (members, rest) = rest.split_at(find(rest, &[T::Slash, T::Concatenate]).unwrap_or(rest.len()));
            let has_comma = !rest.is_empty() && members.last().is_some_and(|last| last.kind == T::Comma);
            groups.push(Group { name, members: self.entities(&members[..members.len() - usize::from(has_comma)])? });
            tokens = rest;
        }
        Ok(groups)
    }

    fn data(&self, tokens: Tokens) -> Read<DeclarationKind> {
        let set = |node: &Node| {
            let (list, objects) = node.children.split_last().filter(|_| node.kind == NodeKind::DataSet)?;
            let (mut values, mut repeat) = (Vec::new(), None);
            for value in &list.children {
                if starts_with(&tokens[value.tokens().end..], T::Star) {
                    repeat = Some(self.lower(value, tokens));
                } else {
                    values.push((repeat.take(), self.lower(value, tokens)));
                }
            }
            Some(DataSet { objects: self.lower_all(objects, tokens), values })
        };
        let sets: Option<Vec<_>> = phrase(Goal::Data, tokens)?.iter().map(set).collect();
        sets.map(DeclarationKind::Data).ok_or(Fault::Malformed(Goal::Data, range_of(tokens)))
    }
}
