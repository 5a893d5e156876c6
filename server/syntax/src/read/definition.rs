//! The statements of type definitions, interface blocks and enumerations.

use fortwarp_grammar_patches::token::find;

use super::*;

impl Reader<'_> {
    /// `None` if the statement is none of these.
    pub(super) fn definition(&mut self, tokens: Tokens, context: Context) -> Option<LineKind> {
        let rest = tokens.get(1..)?;
        let read = match (self.first_word(tokens), context) {
            ("type", _) if !starts_with(rest, T::Open) => self.type_definition(rest),
            ("interface", _) => Ok(self.interface(rest)),
            ("abstract", _) => Ok(self.interface(self.keyword(rest, "interface")?)),
            ("enum" | "enumeration", _) => Ok(LineKind::Definition(DeclarationKind::Enum(Vec::new()))),
            ("enumerator", _) => self.entities(skip(rest, T::DoubleColon)).map(LineKind::Enumerators),
            ("structure", _) => self.structure(rest),
            ("sequence" | "union" | "map", _) | ("private", Context::Bindings) => {
                nothing(rest).map(|()| LineKind::Ignored)
            }
            ("procedure" | "generic" | "final", Context::Bindings) => self.bindings(tokens).map(LineKind::Bindings),
            ("generic", _) => self.generic_statement(tokens),
            ("procedure" | "module", Context::Interface) => {
                let list = self.keyword(self.keyword(tokens, "module").unwrap_or(tokens), "procedure")?;
                self.name_list(skip(list, T::DoubleColon)).map(LineKind::Procedures)
            }
            _ => return None,
        };
        Some(read.unwrap_or_else(|fault| LineKind::Declaration(self.or_unreadable(Err(fault), tokens))))
    }

    fn type_definition(&self, tokens: Tokens) -> Read<LineKind> {
        let (list, rest) = split_attributes(tokens);
        let (name, parameters) = self.leading_name(rest)?;
        if !parameters.is_empty() {
            last_parenthesized(parameters)?;
        }
        let (mut extends, mut attributes) = (None, Vec::new());
        for attribute in items(list) {
            match self.leading_name(attribute)? {
                (keyword, parent) if keyword.text == "extends" => {
                    extends = Some(self.only_name(last_parenthesized(parent)?)?)
                }
                (keyword, _) => attributes.push(keyword),
            }
        }
        let definition = TypeDefinition { name, extends, attributes, components: Vec::new(), bindings: Vec::new() };
        Ok(LineKind::Definition(DeclarationKind::Type(Box::new(definition))))
    }

    fn structure(&self, tokens: Tokens) -> Read<LineKind> {
        let (name, fields) = match self.slashed_name(tokens) {
            Ok((name, fields)) => (name, fields),
            // No Fortran name starts so.
            Err(_) => {
                let (field, _) = self.leading_name(tokens)?;
                (Name { text: format!("*{}", field.text).into(), ..field }, tokens)
            }
        };
        let fields = if fields.is_empty() { Vec::new() } else { self.entities(fields)? };
        let (attributes, components, bindings) = Default::default();
        let definition = TypeDefinition { name, extends: None, attributes, components, bindings };
        Ok(LineKind::Structure(Box::new(definition), fields))
    }

    /// `/name/`, and what follows it.
    pub(super) fn slashed_name<'t>(&self, tokens: Tokens<'t>) -> Read<(Name, Tokens<'t>)> {
        let (name, rest) = self.leading_name(after(tokens, T::Slash).ok_or_else(|| Fault::at(tokens))?)?;
        Ok((name, after(rest, T::Slash).ok_or_else(|| Fault::at(rest))?))
    }

    fn interface(&mut self, tokens: Tokens) -> LineKind {
        let name = if tokens.is_empty() { None } else { self.keep_going(self.listed_name(tokens)) };
        let interface = Interface { name, bodies: Vec::new(), procedures: Vec::new() };
        LineKind::Definition(DeclarationKind::Interface(interface))
    }

    /// `generic :: name => a, b` outside a type is short for an interface block.
    fn generic_statement(&self, tokens: Tokens) -> Read<LineKind> {
        let Some(Binding { name, kind: BindingKind::Generic(procedures), .. }) = self.bindings(tokens)?.pop() else {
            return Err(Fault::Incomplete);
        };
        let interface = Interface { name: Some(name), bodies: Vec::new(), procedures };
        Ok(LineKind::Declaration(DeclarationKind::Interface(interface)))
    }

    fn bindings(&self, tokens: Tokens) -> Read<Vec<Binding>> {
        let (interface, rest) = group(&tokens[1..]).unwrap_or((&[], &tokens[1..]));
        let interface = self.optional_name(interface)?;
        let (list, rest) = split_attributes(rest);
        let (mut attributes, mut passed_dummy) = (Vec::new(), None);
        for attribute in items(list) {
            let (keyword, argument) = self.leading_name(attribute)?;
            if !argument.is_empty() {
                passed_dummy = Some(self.only_name(last_parenthesized(argument)?)?);
            }
            attributes.push(keyword);
        }
        let binding = |item: Tokens| {
            let arrow = find(item, &[T::Arrow]);
            let targets = arrow.map_or(&[][..], |arrow| &item[arrow + 1..]);
            let kind = match self.first_word(tokens) {
                "generic" => BindingKind::Generic(self.name_list(targets)?),
                "final" => BindingKind::Final,
                _ if arrow.is_some() => BindingKind::Specific(Some(self.only_name(targets)?)),
                _ => BindingKind::Specific(interface.clone()),
            };
            let name = self.listed_name(&item[..arrow.unwrap_or(item.len())])?;
            Ok(Binding {
                name,
                kind,
                attributes: attributes.clone(),
                passed_dummy: passed_dummy.clone(),
                range: self.range,
            })
        };
        if rest.is_empty() || self.first_word(tokens) == "generic" {
            Ok(vec![binding(rest)?])
        } else {
            items(rest).map(binding).collect()
        }
    }
}

/// Splits `, a, b :: rest`.
fn split_attributes(tokens: Tokens<'_>) -> (Tokens<'_>, Tokens<'_>) {
    find(tokens, &[T::DoubleColon]).map_or((&[], tokens), |at| (skip(&tokens[..at], T::Comma), &tokens[at + 1..]))
}
